"""Routes for gates, and for the decisions made under them."""

import asyncio
from typing import Annotated, Any

import litestar
from litestar import Router
from litestar.params import FromPath, QueryParameter

from reward_audit.api import routing
from reward_audit.api.access import AnyRequest
from reward_audit.api.routing import Caller, Cursor, Filter, Limit, Name, delete, get
from reward_audit.storage import catalogue, decisions, tables
from reward_audit_client import documents
from reward_audit_client.resources.common import PRINTABLE, Page
from reward_audit_client.resources.gates import Clearance, Decision, Gate

Sha256 = Annotated[str, QueryParameter(pattern="^[0-9a-f]{64}$")]
GateName = Annotated[str | None, QueryParameter(min_length=1, max_length=200, pattern=PRINTABLE)]


@litestar.post("/gates", operation_id="upload_gate", request_max_body_size=documents.MAX_BYTES)
async def upload_gate(request: AnyRequest, caller: Caller, name: GateName = None) -> Gate:
    """Store a gate file, YAML or JSON, as the next version of its name."""

    def store(content: bytes) -> Gate:
        spec = documents.parse_gate(content)
        with caller.writing() as tenant:
            return catalogue.gate_view(
                catalogue.add_gate(tenant, name or spec.name or "gate", spec)
            )

    return await asyncio.to_thread(store, await request.body())


@get("/gates", operation_id="list_gates")
def list_gates(
    caller: Caller, reference: Filter = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Gate]:
    id = routing.id_of(caller, tables.Gate, reference)
    return routing.page(caller, tables.Gate, catalogue.gate_view, cursor, limit, id=id)


@get("/gate-schema", operation_id="get_gate_schema")
def get_gate_schema() -> dict[str, Any]:
    """The JSON Schema of a gate file."""
    return documents.gate_schema()


@get("/gates/{id:str}", operation_id="get_gate")
def get_gate(caller: Caller, id: FromPath[str]) -> Gate:
    return catalogue.gate_view(routing.found(caller, tables.Gate, id))


@delete("/gates/{id:str}", operation_id="delete_gate")
def delete_gate(caller: Caller, id: FromPath[str]) -> None:
    routing.remove(caller, tables.Gate, id)


@get("/clearance", operation_id="get_clearance")
def get_clearance(caller: Caller, model_sha256: Sha256, gate: Name) -> Clearance:
    """Has this exact file passed this exact gate? No record is not a pass."""
    with caller.reading() as tenant:
        is_hash = len(gate) == 64 and set(gate) <= set("0123456789abcdef")
        gate_sha256 = gate if is_hash else catalogue.find(tenant, tables.Gate, gate).sha256
        return decisions.clearance(tenant, model_sha256, gate_sha256)


@get("/decisions", operation_id="list_decisions")
def list_decisions(
    caller: Caller, model_sha256: Filter = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Decision]:
    equal = {"model_sha256": model_sha256}
    return routing.page(caller, tables.Decision, decisions.view, cursor, limit, **equal)


router = Router(
    "/",
    route_handlers=[
        upload_gate, list_gates, get_gate_schema, get_gate, delete_gate, get_clearance,
        list_decisions,
    ],
    tags=["gates"],
)  # fmt: skip
