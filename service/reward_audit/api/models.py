"""Routes for models."""

import litestar
import msgspec
from litestar import Response, Router
from litestar.params import FromPath, JSONBody
from sqlalchemy.orm.attributes import flag_modified

from reward_audit.api import routing, uploads
from reward_audit.api.access import AnyRequest
from reward_audit.api.routing import BINARY, Caller, Cursor, Filter, Limit, Name, delete, get, put
from reward_audit.storage import catalogue, jobs, names, tables
from reward_audit_client.resources.common import Page
from reward_audit_client.resources.signature import Signature
from reward_audit_client.resources.uploads import Model


@litestar.post(
    operation_id="upload_model", request_max_body_size=None, responses=uploads.STILL_READING
)
async def upload_model(
    request: AnyRequest, caller: Caller, name: Name, wait: uploads.Wait = 30
) -> Response[Model]:
    """Store an ONNX file, or a zip of one with its side files, as the next version of `name`."""
    return await uploads.receive(request, caller, jobs.MODEL_UPLOAD, {"name": name}, wait)


@get(operation_id="list_models")
def list_models(
    caller: Caller,
    name: Filter = None,
    sha256: Filter = None,
    reference: Filter = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Model]:
    """List models. A reference is an id, a SHA-256, a name or `name@version`."""
    equal = {"name": name, "sha256": sha256, "id": routing.id_of(caller, tables.Model, reference)}
    return routing.page(caller, tables.Model, catalogue.model_view, cursor, limit, **equal)


@get("/{id:str}", operation_id="get_model")
def get_model(caller: Caller, id: FromPath[str]) -> Model:
    return catalogue.model_view(routing.found(caller, tables.Model, id))


@get("/{id:str}/file", operation_id="download_model", media_type=BINARY)
def download_model(caller: Caller, id: FromPath[str]) -> Response[bytes]:
    """The bytes that were uploaded."""
    with caller.reading() as tenant:
        row = names.find(tenant, tables.Model, id)
        content = catalogue.model_bytes(tenant, row.sha256)
    suffix = "zip" if content.startswith(b"PK") else "onnx"
    return Response(content, headers=routing.attachment(f"{row.name}.{suffix}"), media_type=BINARY)


@put("/{id:str}/signature", operation_id="set_signature")
def set_signature(caller: Caller, id: FromPath[str], data: JSONBody[Signature]) -> Model:
    """Say how later audits must feed this model. An empty signature removes it."""
    with caller.writing() as tenant:
        row = names.find(tenant, tables.Model, id)
        row.signature = msgspec.to_builtins(data) or None
        flag_modified(row, "signature")  # `terms` in another order would pass for no change.
        return catalogue.model_view(row)


@delete("/{id:str}", operation_id="delete_model")
def delete_model(caller: Caller, id: FromPath[str]) -> None:
    routing.remove(caller, tables.Model, id)


router = Router(
    "/models",
    route_handlers=[
        upload_model,
        list_models,
        get_model,
        download_model,
        set_signature,
        delete_model,
    ],
    tags=["models"],
)
