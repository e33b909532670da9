"""Work that repeats on a thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

log = structlog.get_logger(__name__)


@contextmanager
def repeating(seconds: float, action: Callable[[], object]) -> Iterator[None]:
    """Run `action` now and then. A failure, such as a database restart, is logged."""
    stop = threading.Event()

    def loop() -> None:
        while not stop.is_set():
            try:
                action()
            except Exception as error:
                log.warning("upkeep failed", error=repr(error))
            stop.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)
