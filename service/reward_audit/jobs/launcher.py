"""The worker's side of the limited processes in which jobs run."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import cached_property

import msgspec

from reward_audit.jobs import memory
from reward_audit.jobs.work_order import Ended, Event, Started, WorkOrder

MAX_EVENT_BYTES = 64 * 2**20
WATCH_SECONDS = 0.05
# All that a job may see of the worker's environment.
INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LANG", "CUDA_VISIBLE_DEVICES")
INHERITED_PREFIXES = ("OMP_", "MKL_", "OPENBLAS_", "NVIDIA_")
FIXED = {
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # The same seed then gives the same result.
    "ORT_DISABLE_TELEMETRY": "1",
    "MUJOCO_GL": "disable",
    "OMP_WAIT_POLICY": "PASSIVE",  # Spinning makes a job 50 times slower beside a busy process.
    "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin, and take the cores from torch's.
}


class Launcher:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.ready = False
        self._start()

    def _start(self) -> None:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name in INHERITED or name.startswith(INHERITED_PREFIXES)
        }
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "reward_audit.jobs.child", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=inherited | FIXED,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )

    @cached_property
    def has_gpu(self) -> bool:
        """Waits until the warm process is ready."""
        answer = self._control.recv(1)
        if not answer:
            raise ChildProcessError("the job process could not start; its error is above")
        self.ready = True
        return answer == b"G"

    async def run(self, order: WorkOrder) -> AsyncGenerator[Event, None]:
        """A job's events. They stop early if it crashes; closing the generator kills it."""
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            if self._process.poll() is not None:
                self._control.close()
                self._start()
            socket.send_fds(self._control, [b"J"], [theirs.fileno()])
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=MAX_EVENT_BYTES)
        pid, watch = None, None
        try:
            writer.write(msgspec.json.encode(order) + b"\n")
            with suppress(ConnectionError):
                while (line := await reader.readline()).endswith(b"\n"):
                    event: Event = msgspec.json.decode(line, type=Event)
                    if pid is None and isinstance(event, Started):
                        pid = event.pid
                        watch = asyncio.create_task(_kill_above(pid, order.memory_bytes))
                    yield event
            pid = None  # It is gone, and its number may be another's by now.
            if watch is not None and watch.done():
                yield watch.result()
        finally:
            if watch is not None:
                watch.cancel()
            if pid is not None:
                _kill(pid)
            writer.close()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._control.close()


async def _kill_above(pid: int, limit: int) -> Ended:
    """From outside the job, which may never let go of the GIL."""
    while memory.most_resident(pid) <= limit:
        await asyncio.sleep(WATCH_SECONDS)
    _kill(pid)
    return Ended(memory.exceeded(limit))


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
