"""Routes for operators: liveness, readiness and metrics."""

import litestar
import sqlalchemy as sa
from litestar import MediaType, Router
from litestar.datastructures import State

from reward_audit.api import access, metrics
from reward_audit.api.routing import Caller, get
from reward_audit.storage import keys, tables
from reward_audit.storage.errors import Refusal


@litestar.get("/health", operation_id="get_health")
async def health(state: State) -> dict[str, str]:
    """The process is up. `instance` lets a local client tell it from another on its port."""
    return {"status": "ok", "instance": state.instance}


@get("/ready", operation_id="get_ready")
def ready(state: State) -> dict[str, str]:
    """The database answers and the object store takes a write."""
    with state.backend.session() as session:
        session.execute(sa.select(tables.Project.name).limit(1))
    state.backend.objects.check()
    return {"status": "ok"}


@get("/metrics", operation_id="get_metrics", media_type=MediaType.TEXT, guards=[access.guard])
def scrape(state: State, caller: Caller) -> str:
    """The totals are over all projects, so only a key of the `default` project may read them."""
    if caller.project != keys.FIRST_PROJECT:
        raise Refusal(403, "forbidden", f"Metrics need a key of the project {keys.FIRST_PROJECT}.")
    state.counts.flush()
    with caller.backend.session() as session:
        return metrics.exposition(session).decode()


router = Router("/", route_handlers=[health, ready, scrape], tags=["operations"])
