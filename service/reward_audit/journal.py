"""What a pipeline has found so far. A caller may watch it fill, save it, and start from it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from reward_audit.checkpoints import Arrays, Checkpointer
from reward_audit.core.transitions import Episodes, Progress
from reward_audit.datasets.recording import Recording
from reward_audit_client.resources.common import Job

R = TypeVar("R", bound=Job)
Writer: TypeAlias = Callable[[Path], object]


@dataclass
class Journal(Generic[R]):
    """A pipeline skips the stages that `result.timings` lists, and goes on from its checkpoint.

    `files` are made only when their writers are called. `save` is called whenever what the journal
    holds is enough to go on from.
    """

    result: R
    checkpointer: Checkpointer = field(default_factory=Checkpointer)
    files: dict[str, Writer] = field(default_factory=dict)
    watch: Callable[[str, float], None] = lambda stage, fraction: None
    save: Callable[[], None] = lambda: None
    steps: int = 0  # Of the simulator, so far in this stage.
    behaviours: Arrays = field(default_factory=dict)
    """All that an audit's search measured, as `search.behaviours.to_arrays` gives it."""
    _stage: str = ""

    def finished(self, stage: str) -> bool:
        return stage in self.result.timings

    @contextmanager
    def stage(self, name: str, device: str = "cpu") -> Iterator[None]:
        started, self._stage = time.perf_counter(), name
        self.result.devices[name], self.steps = device, 0
        self.progress(0.0)
        yield
        self.result.timings[name] = round(time.perf_counter() - started, 3)
        self.save()

    def progress(self, fraction: float) -> None:
        self.watch(self._stage, fraction)

    def note(self, *notes: str) -> None:
        self.result.notes = list(dict.fromkeys([*self.result.notes, *notes]))


def span(progress: Progress, start: float, stop: float) -> Progress:
    """For a part of the work that lies between these fractions of the whole."""
    return lambda done: progress(float(start + (stop - start) * done))


def arrays_writer(arrays: dict[str, Any]) -> Writer:
    return lambda path: np.savez(path, **arrays)


def bytes_writer(make: Callable[[], bytes]) -> Writer:
    return lambda path: path.write_bytes(make())


def episodes_writer(data: Episodes) -> Writer:
    """As a dataset that the product reads."""
    return Recording(data, data.lengths, np.arange(len(data))).save
