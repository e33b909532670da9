"""Who is asking, whether they may, and how often."""

import asyncio
import math
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, TypeAlias, get_args

from litestar import Request
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler

from reward_audit.storage import keys
from reward_audit.storage.backend import Backend, Tenant
from reward_audit.storage.errors import Refusal
from reward_audit_client.resources.keys import Key, Scope

AnyRequest: TypeAlias = Request[Any, Any, Any]
COOKIE = "reward_audit_session"
BURST_SECONDS = 2


@dataclass(frozen=True)
class Caller:
    """All that a handler can reach is its caller's project."""

    backend: Backend
    project: str
    key_id: str

    def reading(self) -> AbstractContextManager[Tenant]:
        return self.backend.reading(self.project)

    def writing(self) -> AbstractContextManager[Tenant]:
        return self.backend.writing(self.project)


class RateLimit:
    """A token bucket for each project, in this process."""

    def __init__(self, per_second: float) -> None:
        self._rate, self._full = per_second, max(1.0, BURST_SECONDS * per_second)
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, project: str) -> None:
        now = time.monotonic()
        tokens, then = self._buckets.get(project, (self._full, now))
        tokens = min(self._full, tokens + (now - then) * self._rate)
        if tokens < 1:
            detail = f"This project may make {self._rate:g} requests a second. Slow down."
            raise Refusal(429, "rate_limited", detail, math.ceil((1 - tokens) / self._rate))
        self._buckets[project] = tokens - 1, now


async def guard(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    """Refuse a request unless its key has the scope that the route needs.

    Reading needs `read` and all else `submit`, unless a route names its scope.
    """
    state = connection.app.state
    scheme, _, secret = connection.headers.get("authorization", "").partition(" ")
    # The cookie opens pages only, which change nothing, so no other site can act through it.
    token = connection.cookies.get(COOKIE) if handler.opt.get("page") else None

    def find() -> Key | None:
        with state.backend.session() as session:
            if scheme.lower() == "bearer":
                return keys.authenticate(session, secret.strip())
            return keys.signed_in(session, token) if token else None

    if (key := await asyncio.to_thread(find)) is None:
        raise Refusal(
            401,
            "unauthenticated",
            "The API key is missing, unknown or revoked. Send it as `Authorization: Bearer KEY`; "
            "the SDK and the command take it from REWARD_AUDIT_API_KEY.",
        )
    state.rate_limit.take(key.project)
    needed = handler.opt.get(
        "scope", "read" if connection.scope.get("method") == "GET" else "submit"
    )
    if get_args(Scope).index(key.scope) < get_args(Scope).index(needed):
        raise Refusal(
            403, "forbidden", f"This needs a key with scope {needed}; yours has {key.scope}."
        )
    connection.state.caller = Caller(state.backend, key.project, key.id)


async def provide_caller(request: AnyRequest) -> Caller:
    caller: Caller = request.state.caller
    return caller
