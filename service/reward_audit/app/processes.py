"""The two long-running processes: the service, and a worker on its own."""

import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import structlog
import uvicorn

from reward_audit.deployment import DeploymentSettings
from reward_audit.jobs.launcher import Launcher
from reward_audit.jobs.periodic import repeating
from reward_audit.jobs.worker import working
from reward_audit.storage import keys, tables
from reward_audit.storage.backend import Backend, open_backend
from reward_audit.storage.errors import SetupError
from reward_audit_client import local

log = structlog.get_logger(__name__)

SHUTDOWN_SECONDS = 20
FLUSH_SECONDS = 2


def work(settings: DeploymentSettings, launcher: Launcher) -> None:
    stop = threading.Event()
    _on_stop(stop.set)
    with open_backend(settings, migrate=False) as backend, working(backend, launcher):
        stop.wait()


def serve(
    settings: DeploymentSettings,
    host: str,
    port: int,
    launcher: Launcher | None,
    migrate: bool,
    tethered: bool,
) -> None:
    """Run the API and the pages, with a worker if there is a `launcher`, until told to stop.

    A `tethered` service belongs to one client, and ends when that closes its standard input.
    """
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        from reward_audit.api.app import create_app
        from reward_audit.api.observing import RequestCounts

        backend = stack.enter_context(open_backend(settings, migrate))
        keys.create_first(backend)
        counts, instance = RequestCounts(backend), tables.new_id()
        stack.callback(counts.flush)
        stack.enter_context(repeating(FLUSH_SECONDS, counts.flush))
        config = uvicorn.Config(
            create_app(backend, counts, instance),
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        server = uvicorn.Server(config)

        def stop() -> None:
            server.should_exit = True

        _on_stop(stop)
        if launcher is not None:
            stack.enter_context(_working_beside(backend, launcher, stop))
        reachable = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            host, f"[{host}]" if ":" in host else host
        )
        url = f"http://{reachable}:{listener.getsockname()[1]}"
        if tethered:
            threading.Thread(target=lambda: _after_input(stop), daemon=True).start()
        else:
            stack.enter_context(local.advertised(settings.data_dir, url, instance))
            key_file = settings.data_dir / local.KEY_FILE
            log.info("serving", url=url, **{"key_file": str(key_file)} if key_file.exists() else {})
        print(url, flush=True)
        gc.freeze()  # Collecting among all that was imported would hold up the exit.
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Try --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _on_stop(action: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())


def _after_input(action: Callable[[], None]) -> None:
    os.read(sys.stdin.fileno(), 1)
    action()


@contextmanager
def _working_beside(
    backend: Backend, launcher: Launcher, stop: Callable[[], None]
) -> Iterator[None]:
    """A worker that starts while the API already answers. If it cannot, the service stops."""
    leaving = threading.Event()
    failures: list[Exception] = []

    def run() -> None:
        try:
            with working(backend, launcher):
                leaving.wait()
        except Exception as error:
            if not leaving.is_set():
                failures.append(error)
                stop()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        if not launcher.ready:
            launcher.close()
        thread.join()
    if failures:
        raise failures[0]
