"""Close a request whose body has stopped coming, so that it holds no socket or folder for ever."""

import asyncio
from typing import Any

from litestar.types import ASGIApp

from reward_audit.storage.errors import Refusal

SILENCE_SECONDS = 60  # A slow sender may take as long as it likes in all.


def impatient(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        whole = scope["type"] != "http"

        async def receiving() -> Any:
            nonlocal whole
            try:
                # After the body, all that there is to wait for is the client's leaving.
                async with asyncio.timeout(None if whole else SILENCE_SECONDS):
                    message = await receive()
            except TimeoutError:
                detail = f"The request's body stopped for {SILENCE_SECONDS:g} s. Send it again."
                raise Refusal(408, "request_stalled", detail) from None
            whole = whole or not message.get("more_body")
            return message

        async def sending(message: Any) -> None:
            if message.get("status") == 408:
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        await app(scope, receiving, sending)

    return guarded
