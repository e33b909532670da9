"""The Litestar app."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

from litestar import Litestar, MediaType, Response
from litestar.datastructures import State
from litestar.params import FromPath
from litestar.types import ASGIApp

from reward_audit.api import access, pages, routes, stalls
from reward_audit.api.observing import RequestCounts, observed
from reward_audit.api.routing import get
from reward_audit.reports import rendering
from reward_audit.storage.backend import Backend
from reward_audit.storage.errors import not_found

THREADS = 24
TYPES = {"js": "text/javascript", "css": "text/css"}
# Served from here, since Litestar's own pages load them from a CDN.
SWAGGER = ("swagger-ui-bundle.js", "swagger-ui.css")


@get("/static/{name:str}")
def static(name: FromPath[str]) -> Response[bytes]:
    asset = files("swagger_ui") / "static" / name if name in SWAGGER else rendering.ASSETS.get(name)
    if asset is None:
        raise not_found("file", name)
    headers = {"Cache-Control": "max-age=3600"}
    return Response(asset.read_bytes(), media_type=TYPES[name.rpartition(".")[2]], headers=headers)


@get("/docs", media_type=MediaType.HTML)
def docs() -> str:
    return rendering.page("docs")


@get("/openapi.json")
def description() -> dict[str, Any]:
    return routes.openapi()


async def _widen_thread_pool() -> None:
    """asyncio's default follows the cores, and a few slow uploads would then hold up every read."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))


def create_app(backend: Backend, counts: RequestCounts, instance: str) -> ASGIApp:
    limit = access.RateLimit(backend.settings.project_requests_per_second)
    app = Litestar(
        [*routes.rest(), pages.router, static, docs, description],
        dependencies=routes.DEPENDENCIES,
        exception_handlers={Exception: pages.respond},
        state=State(
            {"backend": backend, "counts": counts, "rate_limit": limit, "instance": instance}
        ),
        on_startup=[_widen_thread_pool],
        openapi_config=None,
        logging_config=None,
    )
    return observed(stalls.impatient(app), counts)
