"""Structured logs on stderr, for our own records and those of libraries."""

import logging
import re
import sys
from collections.abc import Callable

import structlog
from dbos import error
from structlog.typing import EventDict, Processor, WrappedLogger

from reward_audit.deployment import DeploymentSettings

# Keys that we make, and the password of any URL.
SECRETS = re.compile(r"ra_[\w-]{32,}|(?<=:)[^:/@\s]+(?=@)")
CANCELLED = re.compile("was cancelled during execution|^Asyncio task cancelled")


def redact(text: str) -> str:
    return SECRETS.sub("***", text)


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """DBOS reports a job that was cancelled or handed back as a fault, with a traceback."""
    if record.exc_info and isinstance(record.exc_info[1], error.DBOSAwaitedWorkflowCancelledError):
        return False
    return not CANCELLED.search(record.getMessage())


def configure(settings: DeploymentSettings) -> None:
    render: Callable[[WrappedLogger, str, EventDict], str | bytes] = (
        structlog.processors.JSONRenderer()
        if settings.log_format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=False, exception_formatter=structlog.dev.plain_traceback
        )
    )
    context: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        [*context, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )

    def redacted(logger: WrappedLogger, method: str, event: EventDict) -> str:
        return redact(str(render(logger, method, event)))

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=redacted, foreign_pre_chain=context)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("reward_audit").setLevel(settings.log_level.upper())
    # DBOS gives itself a handler unless it finds one.
    dbos = logging.getLogger("dbos")
    dbos.handlers, dbos.propagate = [handler], False
    dbos.setLevel(logging.WARNING)
    dbos.addFilter(_is_no_cancellation)
