"""HTTP with finite timeouts, and retries that ride out a restart."""

import itertools
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import httpx
import msgspec

from reward_audit_client.errors import APIError, ServiceUnavailable, UsageError
from reward_audit_client.resources.common import Page, Problem

T = TypeVar("T")
Progress: TypeAlias = Callable[[str, float], None]
StepCount: TypeAlias = Callable[[int], None]

RETRIED = (429, 502, 503, 504)
# A service that has never answered is more likely misnamed than restarting.
FIRST_CONTACT_SECONDS = 10.0
CHUNK = 2**20


class Connection:
    """`patience` is how long one request is retried for.

    `given_up` has, for each job whose wait ran out, the call that cancels it.
    """

    def __init__(
        self, http: httpx.Client, patience: float, progress: Progress, on_steps: StepCount
    ) -> None:
        self.given_up: list[Callable[[], object]] = []
        self.http, self.progress, self.on_steps = http, progress, on_steps
        self._patience, self._answered = patience, False

    def call(self, kind: type[T], method: str, path: str, body: object = None, **more: Any) -> T:
        if body is not None:
            more["content"] = msgspec.json.encode(body)
            more["headers"] = {"Content-Type": "application/json"} | more.get("headers", {})
        return self.decode(self.send(method, path, **more), kind)

    def decode(self, response: httpx.Response, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(response.content or b"null", type=kind)
        except msgspec.DecodeError as error:
            raise ServiceUnavailable(
                f"The answer from {self.http.base_url} is not Reward Audit's: {error}."
            ) from error

    def listed(self, kind: type[T], path: str, **filters: Any) -> Iterator[T]:
        cursor = None
        while True:
            page: Page[T] = self.call(Page[kind], "GET", path, params=filters | {"cursor": cursor})  # type: ignore[valid-type]
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def download(self, path: str, target: Path) -> Path:
        """Download to `path`. The file appears whole or not at all."""
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        try:
            self.send("GET", path, save_to=partial)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def send(
        self,
        method: str,
        path: str,
        *,
        params: dict[str, Any] | None = None,
        upload: Path | None = None,
        save_to: Path | None = None,
        repeatable: bool = True,
        **more: Any,
    ) -> httpx.Response:
        """Send a request. One that is not `repeatable` is retried only if it never arrived."""
        more["params"] = {k: v for k, v in (params or {}).items() if v is not None}
        started = time.monotonic()
        for attempt in itertools.count():
            delay = min(2.0, 0.1 * 2**attempt) * random.uniform(0.5, 1)
            if upload is not None:
                more["content"] = self._chunks(upload)
                more["headers"] = {"Content-Length": str(upload.stat().st_size)}
            error: Exception
            try:
                response = self._once(method, path, save_to, more)
            except (httpx.UnsupportedProtocol, httpx.LocalProtocolError):
                # Its text may hold the key.
                raise UsageError("The service's URL or the API key is not well formed.") from None
            except httpx.TransportError as cause:
                error = ServiceUnavailable(f"No answer from {self.http.base_url}: {cause!r}.")
                again = repeatable or isinstance(cause, httpx.ConnectError)
            else:
                if response.is_success:
                    return response
                error, again = _api_error(response), response.status_code in RETRIED
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    delay += int(asked)
            patience = (
                self._patience if self._answered else min(self._patience, FIRST_CONTACT_SECONDS)
            )
            if not again or time.monotonic() + delay - started > patience:
                break
            time.sleep(delay)
        raise error

    def _once(self, method: str, path: str, save_to: Path | None, more: Any) -> httpx.Response:
        with self.http.stream(method, path, **more) as response:
            self._answered = True
            if save_to is None or not response.is_success:
                response.read()
                return response
            with save_to.open("wb") as file:
                file.writelines(response.iter_bytes(CHUNK))
            return response

    def _chunks(self, path: Path) -> Iterator[bytes]:
        size = path.stat().st_size
        with path.open("rb") as file:
            while chunk := file.read(CHUNK):
                yield chunk
                self.progress("upload", file.tell() / size)


def _api_error(response: httpx.Response) -> APIError:
    try:
        problem = msgspec.json.decode(response.content, type=Problem)
    except msgspec.DecodeError:
        detail = f"{response.url.host} answered {response.status_code} {response.reason_phrase}."
        return APIError(detail, "http_error", response.status_code)
    return APIError(problem.detail, problem.code, response.status_code)
