"""Stream a file in, have a worker read it, and answer with what it became."""

import asyncio
import time
from pathlib import Path
from typing import Annotated, Any

import anyio
from litestar import Response, Router
from litestar.openapi import ResponseSpec
from litestar.params import FromPath, QueryParameter

from reward_audit.api import access
from reward_audit.api.access import AnyRequest
from reward_audit.api.routing import Caller, get
from reward_audit.storage import catalogue, files, jobs, quotas, scratch, submissions, tables
from reward_audit.storage.errors import Refusal, not_found
from reward_audit_client.resources.uploads import Upload

POLL_SECONDS = 0.02
Wait = Annotated[
    int, QueryParameter(ge=0, le=60, description="Seconds to wait before answering 202.")
]
STILL_READING = {202: ResponseSpec(Upload, generate_examples=False, description="Still being read")}


async def receive(
    request: AnyRequest, caller: access.Caller, kind: str, asked: dict[str, Any], wait: int
) -> Response[Any]:
    job = await _store(request, caller, kind, asked)
    deadline = time.monotonic() + wait
    while not (upload := await asyncio.to_thread(_view, caller, job.id)).finished:
        if time.monotonic() >= deadline:
            return Response(upload, status_code=202, headers={"Location": f"/v1/uploads/{job.id}"})
        await asyncio.sleep(POLL_SECONDS)
    if upload.error is not None:
        status = upload.error.status
        raise Refusal(503 if status == 500 else status, upload.error.code, upload.error.detail)
    return Response(await asyncio.to_thread(_result, caller, upload), status_code=201)


async def _store(
    request: AnyRequest, caller: access.Caller, kind: str, asked: dict[str, Any]
) -> tables.Job:
    settings = caller.backend.settings
    limit = settings.max_dataset_bytes if kind == jobs.DATASET_UPLOAD else settings.max_model_bytes

    def require_within(size: int) -> None:
        if size > limit:
            raise Refusal(413, "limit_exceeded", f"The file is over the limit of {limit:,} bytes.")

    require_within(stated := request.content_length or 0)
    await asyncio.to_thread(_require_room, caller, stated)
    with scratch.folder(settings) as folder:
        path, size = folder / "upload", 0
        async with await anyio.open_file(path, "wb") as file:
            async for chunk in request.stream():
                require_within(size := size + len(chunk))
                await file.write(chunk)
        return await asyncio.to_thread(_submit, caller, kind, asked, path)


def _require_room(caller: access.Caller, size: int) -> None:
    with caller.reading() as tenant:
        quotas.require_queue_room(tenant)
        quotas.require_storage_room(tenant, size)


def _submit(caller: access.Caller, kind: str, asked: dict[str, Any], path: Path) -> tables.Job:
    stored = files.put(caller.backend, path)
    try:
        with caller.writing() as tenant:
            return submissions.submit_upload(tenant, kind, asked, stored)
    except Refusal:
        files.discard(caller.backend, [stored.key])
        raise


def _view(caller: access.Caller, id: str) -> Upload:
    with caller.reading() as tenant:
        row = tenant.get(tables.Job, id)
        if row.kind not in jobs.UPLOADS:
            raise not_found("upload", id)
        return jobs.view(row, Upload)


def _result(caller: access.Caller, upload: Upload) -> object:
    with caller.reading() as tenant:
        if upload.model_id:
            return catalogue.model_view(tenant.get(tables.Model, upload.model_id))
        if upload.task_id:
            return catalogue.task_view(tenant.get(tables.Task, upload.task_id))
        return catalogue.dataset_view(tenant.get(tables.Dataset, upload.dataset_id or ""))


@get("/{id:str}", operation_id="get_upload")
def get_upload(caller: Caller, id: FromPath[str]) -> Upload:
    """Follow an upload that was answered with 202."""
    return _view(caller, id)


router = Router("/uploads", route_handlers=[get_upload], tags=["uploads"])
