"""Routes for gates."""

import asyncio
from typing import Annotated, Any

import litestar
from litestar import Router
from litestar.params import FromPath, QueryParameter

from reward_audit.api import routing
from reward_audit.api.access import AnyRequest
from reward_audit.api.routing import Caller, Cursor, Filter, Limit, delete, get
from reward_audit.storage import catalogue, tables
from reward_audit_client import documents
from reward_audit_client.resources.common import PRINTABLE, Page
from reward_audit_client.resources.gates import Gate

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


router = Router(
    "/",
    route_handlers=[
        upload_gate,
        list_gates,
        get_gate_schema,
        get_gate,
        delete_gate,
    ],
    tags=["gates"],
)
