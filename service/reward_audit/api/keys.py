"""Routes for a project's API keys."""

from litestar import Router
from litestar.params import FromPath, JSONBody

from reward_audit.api import routing
from reward_audit.api.routing import Caller, Cursor, Limit, delete, get, post
from reward_audit.storage import keys, tables
from reward_audit_client.resources.common import Page
from reward_audit_client.resources.keys import Key, KeyRequest


@post(operation_id="create_key")
def create_key(caller: Caller, data: JSONBody[KeyRequest]) -> Key:
    """Make a key in the caller's project. Its secret is in this answer only."""
    with caller.writing() as tenant:
        return keys.create(tenant, data)


@get(operation_id="list_keys")
def list_keys(caller: Caller, cursor: Cursor = None, limit: Limit = 50) -> Page[Key]:
    return routing.page(caller, tables.Key, keys.view, cursor, limit)


@get("/{id:str}", operation_id="get_key")
def get_key(caller: Caller, id: FromPath[str]) -> Key:
    with caller.reading() as tenant:
        return keys.view(tenant.get(tables.Key, id))


@delete("/{id:str}", operation_id="revoke_key")
def revoke_key(caller: Caller, id: FromPath[str]) -> None:
    with caller.writing() as tenant:
        keys.revoke(tenant, id)


router = Router(
    "/keys",
    route_handlers=[create_key, list_keys, get_key, revoke_key],
    tags=["keys"],
    opt={"scope": "admin"},
)
