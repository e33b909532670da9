"""The one place where errors become HTTP responses: problem details (RFC 9457)."""

import errno
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa
import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException, SerializationException

from reward_audit.storage.errors import Refusal
from reward_audit.storage.objects import Lost, StoreError
from reward_audit_client.errors import UsageError
from reward_audit_client.resources.common import Problem

MEDIA_TYPE = "application/problem+json"
CODES = {404: "not_found", 405: "method_not_allowed", 413: "limit_exceeded"}
log = structlog.get_logger(__name__)


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case UsageError() | SerializationException():
            return Refusal(422, "invalid_request", str(error))
        case HTTPException(status_code=400):
            faults = error.extra if isinstance(error.extra, list) else []
            named = [f"`{each.get('key')}`: {each.get('message')}." for each in faults]
            return Refusal(422, "invalid_request", " ".join(named) or error.detail)
        case HTTPException() if error.status_code < 500:
            return Refusal(error.status_code, CODES.get(error.status_code, "refused"), error.detail)
        case HTTPException(detail="client disconnected prematurely"):
            return Refusal(400, "incomplete_request", "The request's body was cut short.")
    log.error("request failed", exc_info=error)
    if isinstance(error, Lost):
        detail = "The store has lost this file. Upload the dataset, or run the job, again."
        return Refusal(410, "file_lost", detail)
    if getattr(error, "errno", None) == errno.ENOSPC or "No space left" in str(error):
        return Refusal(507, "disk_full", "The service's disk is full. Nothing was stored.")
    if isinstance(error, sa.exc.OperationalError | sa.exc.TimeoutError | StoreError | OSError):
        detail = "The database or the object store cannot be used just now. Try again."
        return Refusal(503, "unavailable", detail, retry_after=1)
    return Refusal(500, "internal_error", "The service hit a fault. Its log has the details.")


def respond(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    refusal = refusal_of(error)
    headers = dict(getattr(error, "headers", None) or {})
    if refusal.retry_after is not None:
        headers["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    status = refusal.status
    problem = Problem(
        code=refusal.code, detail=str(refusal), status=status, title=HTTPStatus(status).phrase
    )
    return Response(problem, status_code=status, headers=headers, media_type=MEDIA_TYPE)
