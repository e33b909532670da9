"""Around every request: an id, a log line, a count, and headers that keep browsers safe."""

import threading
import time
from typing import Any

import structlog
from litestar.types import ASGIApp

from reward_audit.storage import tables
from reward_audit.storage.backend import Backend
from reward_audit.storage.counters import Tally

log = structlog.get_logger(__name__)

METHODS = ("GET", "POST", "PUT", "DELETE")
HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (
        b"content-security-policy",
        b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        b"frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    ),
]


class RequestCounts:
    """Counted in memory, and added to the database's totals now and then."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._tally, self._lock = backend, Tally(), threading.Lock()

    def add(self, method: str, route: str, status: int, seconds: float) -> None:
        with self._lock:
            self._tally.count("requests_total", method=method, route=route, status=str(status))
            self._tally.observe("request_seconds", seconds, route=route)

    def flush(self) -> None:
        with self._lock:
            tally, self._tally = self._tally, Tally()
        try:
            with self._backend.session() as session:
                tally.add_to(session)
        except Exception:
            with self._lock:
                self._tally.merge(tally)
            raise


def observed(app: ASGIApp, counts: RequestCounts) -> ASGIApp:
    """Wrap the app to log and count every request, even one that matches no route."""

    async def observe(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        id, started, status = tables.new_id(), time.perf_counter(), 500

        async def sending(message: Any) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *HEADERS, (b"x-request-id", id.encode())]
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=id):
            try:
                await app(scope, receive, sending)
            finally:
                # The template, not the path: a user's text belongs in neither a log nor a label.
                route, seconds = (
                    scope.get("path_template") or "other",
                    time.perf_counter() - started,
                )
                method = scope["method"] if scope["method"] in METHODS else "other"
                counts.add(method, route, status, seconds)
                write = log.debug if method == "GET" and status < 400 else log.info
                write(
                    "request", method=method, route=route, status=status, seconds=round(seconds, 4)
                )
        return None

    return observe
