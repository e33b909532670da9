"""What the routes have in common: parameters, pages of rows, and files."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import litestar
from litestar.di import NamedDependency
from litestar.params import QueryParameter, SkipValidation

from reward_audit.api import access
from reward_audit.storage import catalogue, names
from reward_audit.storage.backend import Row
from reward_audit.storage.errors import Refusal
from reward_audit_client.resources.common import PRINTABLE, Page

T = TypeVar("T")
BINARY = "application/octet-stream"

# Storage blocks, so handlers run on threads.
get = partial(litestar.get, sync_to_thread=True)
post = partial(litestar.post, sync_to_thread=True)
put = partial(litestar.put, sync_to_thread=True)
delete = partial(litestar.delete, sync_to_thread=True)

Caller = NamedDependency[SkipValidation[access.Caller]]
Name = Annotated[str, QueryParameter(min_length=1, max_length=200, pattern=PRINTABLE)]
Filter = Annotated[str | None, QueryParameter(min_length=1, max_length=220, pattern=PRINTABLE)]
Cursor = Annotated[str | None, QueryParameter(pattern="^[0-9a-f]{1,40}$")]
Limit = Annotated[int, QueryParameter(ge=1, le=200)]


def page(
    caller: access.Caller,
    table: type[Row],
    view: Callable[[Row], T],
    cursor: str | None,
    limit: int,
    **equal: Any,
) -> Page[T]:
    with caller.reading() as tenant:
        query = tenant.select(table, **{k: v for k, v in equal.items() if v is not None})
        rows, following = tenant.page(query, table, cursor, limit)
        return Page(list(map(view, rows)), following)


def found(caller: access.Caller, table: type[names.NamedRow], reference: str) -> names.NamedRow:
    with caller.reading() as tenant:
        return names.find(tenant, table, reference)


def id_of(caller: access.Caller, table: type[names.NamedRow], reference: str | None) -> str | None:
    """Resolve a list's `reference` filter to an id, or to "" if it names nothing."""
    try:
        return found(caller, table, reference).id if reference else None
    except Refusal:
        return ""


def remove(caller: access.Caller, table: type[names.NamedRow], reference: str) -> None:
    with caller.writing() as tenant:
        catalogue.delete(tenant, names.find(tenant, table, reference))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
