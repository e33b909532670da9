"""Routes for task files."""

import litestar
from litestar import Response, Router
from litestar.params import FromPath

from reward_audit.api import routing, uploads
from reward_audit.api.access import AnyRequest
from reward_audit.api.routing import BINARY, Caller, Cursor, Filter, Limit, Name, delete, get
from reward_audit.storage import catalogue, jobs, names, tables
from reward_audit_client.resources.common import Page
from reward_audit_client.resources.uploads import Task


@litestar.post(
    operation_id="upload_task", request_max_body_size=None, responses=uploads.STILL_READING
)
async def upload_task(
    request: AnyRequest, caller: Caller, name: Name, wait: uploads.Wait = 30
) -> Response[Task]:
    """Store a zip of a task.yaml and its model's files as the next version of `name`."""
    return await uploads.receive(request, caller, jobs.TASK_UPLOAD, {"name": name}, wait)


@get(operation_id="list_tasks")
def list_tasks(
    caller: Caller,
    name: Filter = None,
    sha256: Filter = None,
    reference: Filter = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Task]:
    """List task files. A job's `env` names one by its id, its SHA-256 or `name@version`."""
    equal = {"name": name, "sha256": sha256, "id": routing.id_of(caller, tables.Task, reference)}
    return routing.page(caller, tables.Task, catalogue.task_view, cursor, limit, **equal)


@get("/{id:str}", operation_id="get_task")
def get_task(caller: Caller, id: FromPath[str]) -> Task:
    return catalogue.task_view(routing.found(caller, tables.Task, id))


@get("/{id:str}/file", operation_id="download_task", media_type=BINARY)
def download_task(caller: Caller, id: FromPath[str]) -> Response[bytes]:
    """The zip that was uploaded."""
    with caller.reading() as tenant:
        row = names.find(tenant, tables.Task, id)
        content = catalogue.model_bytes(tenant, row.sha256)
    return Response(content, headers=routing.attachment(f"{row.name}.zip"), media_type=BINARY)


@delete("/{id:str}", operation_id="delete_task")
def delete_task(caller: Caller, id: FromPath[str]) -> None:
    routing.remove(caller, tables.Task, id)


router = Router(
    "/tasks",
    route_handlers=[upload_task, list_tasks, get_task, download_task, delete_task],
    tags=["tasks"],
)
