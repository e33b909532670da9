"""Routes for datasets."""

import asyncio
from typing import Annotated

import litestar
import msgspec
from litestar import Response, Router
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Stream

from reward_audit.api import routing, uploads
from reward_audit.api.access import AnyRequest
from reward_audit.api.routing import BINARY, Caller, Cursor, Filter, Limit, Name, delete, get, post
from reward_audit.storage import catalogue, files, jobs, tables
from reward_audit_client.documents import parse
from reward_audit_client.resources.common import Page
from reward_audit_client.resources.uploads import Dataset, Endings, ReadOptions

Columns = Annotated[
    str | None, QueryParameter(description='As JSON: {"observations": ["x", "v*"]}.')
]
TimeLimit = Annotated[int | None, QueryParameter(ge=1, le=10**9)]


@litestar.post(
    operation_id="upload_dataset", request_max_body_size=None, responses=uploads.STILL_READING
)
async def upload_dataset(
    request: AnyRequest,
    caller: Caller,
    name: Name,
    columns: Columns = None,
    time_limit: TimeLimit = None,
    endings: FromQuery[Endings | None] = None,
    wait: uploads.Wait = 30,
) -> Response[Dataset]:
    """Read a file of trajectories, or a zip of a folder. Its content tells its format."""
    mapped = parse(f'{{"columns": {columns or "null"}}}'.encode(), ReadOptions, "column map")
    options = ReadOptions(columns=mapped.columns or None, time_limit=time_limit, endings=endings)
    asked = {"name": name, "options": msgspec.to_builtins(options)}
    return await uploads.receive(request, caller, jobs.DATASET_UPLOAD, asked, wait)


@post("/{id:str}/again", operation_id="upload_dataset_again")
def upload_dataset_again(caller: Caller, id: FromPath[str], name: Name) -> Dataset:
    """As if its file were uploaded again under `name`, or `upload_needed` if it must be."""
    return catalogue.dataset_view(
        catalogue.add_dataset_again(caller.backend, caller.project, id, name)
    )


@get(operation_id="list_datasets")
def list_datasets(
    caller: Caller,
    sha256: Filter = None,
    reference: Filter = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Dataset]:
    """List datasets. A reference is an id, a SHA-256 or a name."""
    equal = {"sha256": sha256, "id": routing.id_of(caller, tables.Dataset, reference)}
    return routing.page(caller, tables.Dataset, catalogue.dataset_view, cursor, limit, **equal)


@get("/{id:str}", operation_id="get_dataset")
def get_dataset(caller: Caller, id: FromPath[str]) -> Dataset:
    return catalogue.dataset_view(routing.found(caller, tables.Dataset, id))


@litestar.get("/{id:str}/file", operation_id="download_dataset", media_type=BINARY)
async def download_dataset(caller: Caller, id: FromPath[str]) -> Stream:
    """The transitions as they were read, in a flat npz."""
    row = await asyncio.to_thread(routing.found, caller, tables.Dataset, id)
    headers = routing.attachment(f"{row.name}.npz") | {"Content-Length": str(row.size)}
    return Stream(await caller.backend.objects.stream(row.key), headers=headers, media_type=BINARY)


@delete("/{id:str}", operation_id="delete_dataset")
def delete_dataset(caller: Caller, id: FromPath[str]) -> None:
    row = routing.found(caller, tables.Dataset, id)
    routing.remove(caller, tables.Dataset, row.id)
    files.discard(caller.backend, [row.key])


router = Router(
    "/datasets",
    route_handlers=[
        upload_dataset,
        upload_dataset_again,
        list_datasets,
        get_dataset,
        download_dataset,
        delete_dataset,
    ],
    tags=["datasets"],
)
