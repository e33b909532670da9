"""What a job's process is given, and what it sends back. The worker imports this and no more."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from reward_audit_client.resources.common import STEPS, Problem
from reward_audit_client.resources.gates import GateSpec
from reward_audit_client.resources.signature import Signature

FileName = Annotated[str, Meta(pattern=r"^\w[\w.]*$")]
REPORT_EVERY = 0.25


class OrderedInput(Struct):
    sha256: str
    signature: Signature | None = None
    spec: GateSpec | None = None


class WorkOrder(Struct, kw_only=True):
    """All that a job's process needs to run it.

    Each input is a file in `folder`, named by its role. `saved` is from earlier tries.
    """

    kind: str
    folder: str
    request: dict[str, Any]
    inputs: dict[str, OrderedInput] = {}
    saved: dict[str, Any] = {}
    device: str = "cpu"
    memory_bytes: int = 0
    installed: str | None = None  # What makes the request's `env`, if the operator listed it.
    python: str | None = None  # The interpreter that was listed with it.


class Started(Struct, tag=True):
    pid: int


class Advanced(Struct, tag=True):
    """`steps` are the simulator's so far, and are sent only when they have changed."""

    stage: str
    progress: float
    steps: int | None = None


class Saved(Struct, tag=True):
    result: dict[str, Any]
    files: list[FileName]


class Ended(Struct, tag=True):
    """`trace` is for the worker's log, where the fault is ours."""

    problem: Problem | None = None
    trace: str | None = None


Event = Started | Advanced | Saved | Ended


class Reporter:
    """Sends the worker progress, and results and files to store."""

    def __init__(self, order: WorkOrder, send: Callable[[Event], None]) -> None:
        self._send, self._folder = send, Path(order.folder)
        self._result = {name: value for name, value in order.saved.items() if name != STEPS}
        self._files: list[str] = []
        self._stage, self._reported = "", 0.0
        self._steps = order.saved.get(STEPS, 0)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Report and time the stage of a job that has only one."""
        started = time.perf_counter()
        self.progress(name, 0.0)
        yield
        self.set(timings={name: round(time.perf_counter() - started, 3)})

    def progress(self, stage: str, fraction: float, steps: int = 0) -> None:
        if stage != self._stage or time.monotonic() - self._reported > REPORT_EVERY:
            self._stage, self._reported = stage, time.monotonic()
            self._send(Advanced(stage, round(fraction, 4), None if steps == self._steps else steps))
            self._steps = steps

    def set(self, **fields: object) -> None:
        self._result |= msgspec.to_builtins(fields, enc_hook=lambda number: number.item())

    def file(self, name: str) -> Path:
        """Where to write a file that the next save will store."""
        self._files.append(name)
        return self._folder / name

    def save(self) -> None:
        self._send(Saved(self._result, self._files))
        self._files = []
