"""Routes for the decisions made under gates, and for what they clear."""

import re
from typing import Annotated

from litestar import Router
from litestar.params import FromPath, JSONBody, QueryParameter

from reward_audit.api import access, routing
from reward_audit.api.routing import Caller, Cursor, Filter, Limit, Name, get, post
from reward_audit.storage import clearances, decision_views, decisions, names, tables
from reward_audit_client.resources.common import Page
from reward_audit_client.resources.decisions import Clearance, Decision, WithdrawalRequest
from reward_audit_client.resources.signature import Signature

SHA256 = "^[0-9a-f]{64}$"
Sha256 = Annotated[str, QueryParameter(pattern=SHA256)]


def _ask(caller: access.Caller, model_sha256: str, gate: str, signature: Signature) -> Clearance:
    with caller.reading() as tenant:
        rules = gate if re.match(SHA256, gate) else names.find(tenant, tables.Gate, gate).sha256
        return clearances.Question(tenant, model_sha256, rules, signature).answer()


@get("/clearance", operation_id="get_clearance")
def get_clearance(caller: Caller, model_sha256: Sha256, gate: Name) -> Clearance:
    """Has this exact file, as it is, passed this exact gate? No record is not a pass."""
    return _ask(caller, model_sha256, gate, Signature())


@post(
    "/clearance",
    operation_id="get_clearance_under_signature",
    status_code=200,
    opt={"scope": "read"},
)
def get_clearance_under_signature(
    caller: Caller, model_sha256: Sha256, gate: Name, data: JSONBody[Signature]
) -> Clearance:
    """The same, for the file under a signature, which may not fit in a URL. It changes nothing."""
    return _ask(caller, model_sha256, gate, data)


@get("/decisions", operation_id="list_decisions")
def list_decisions(
    caller: Caller, model_sha256: Filter = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[Decision]:
    equal = {"model_sha256": model_sha256}
    return routing.page(caller, tables.Decision, decision_views.view, cursor, limit, **equal)


@post(
    "/decisions/{id:str}/withdraw",
    operation_id="withdraw_failure",
    status_code=200,
    opt={"scope": "admin"},
)
def withdraw_failure(
    caller: Caller, id: FromPath[str], data: JSONBody[WithdrawalRequest]
) -> Decision:
    """Set a failure aside, by its id or its audit's. It stays on record with the reason."""
    with caller.writing() as tenant:
        return decision_views.view(decisions.withdraw(tenant, id, data.reason, caller.key_id))


router = Router(
    "/",
    route_handlers=[get_clearance, get_clearance_under_signature, list_decisions, withdraw_failure],
    tags=["decisions"],
)
