"""How far a job has come, on stderr: a bar on a terminal, and lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from reward_audit_client.cli.display import say
from reward_audit_client.client import Client

LOG_SECONDS = 30


class ProgressDisplay:
    """`update` and `count` are what the SDK and the library take as `progress` and `on_steps`."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        console = Console(stderr=True)
        self._bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._task, self._on_terminal = self._bar.add_task("", total=1), console.is_terminal
        self._clock, self._stage, self._steps = clock, "", 0
        self._began = self._began_at = self._logged = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._on_terminal:
            self._bar.stop()

    def count(self, steps: int) -> None:
        self._steps = steps

    def update(self, stage: str, fraction: float) -> None:
        now = self._clock()
        if is_new := stage != self._stage:
            self._stage, self._began, self._began_at = stage, now, fraction
        line = self._line(fraction, now - self._began)
        if self._on_terminal:
            self._bar.start()
            self._bar.update(self._task, description=line, completed=min(fraction, 0.999))
        elif is_new or (self._steps and now - self._logged >= LOG_SECONDS):
            self._logged = now
            say(f"{line}...", error=True)

    def _line(self, fraction: float, seconds: float) -> str:
        if not self._steps:
            return self._stage
        line = f"{self._stage}: {self._steps:,} steps"
        if (done := fraction - self._began_at) <= 0:
            return line
        left = min(seconds * max(1 - fraction, 0) / done, timedelta.max.days)
        return f"{line}, about {timedelta(seconds=round(left))} left"


@contextmanager
def watched_client() -> Iterator[Client]:
    with ProgressDisplay() as shown, Client(progress=shown.update, on_steps=shown.count) as client:
        yield client
