"""The lanes of a user's environment: made once, and lent to one batch after another."""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.envs.dynamics import SimulatorError
from reward_audit.envs.hosts import Connection, Fault

MAX_ENVS = 32  # For each host, of those that are stepped one by one; each may be costly to hold.


@dataclass(eq=False)
class Station:
    """A host, with the count of lanes that it has made and those that are lent."""

    connection: Connection
    made: int = 1
    lent: set[int] = field(default_factory=set)


class Loan(NamedTuple):
    station: Station
    lanes: Array


class LanePool:
    """Single environments are spread over up to `processes` hosts, and made as they are needed.

    A vector environment is lent whole. Another is made only for a batch that it cannot hold.
    `facts` is what `Host.open` says of it. `entry` is given where its hosts are other processes.
    """

    def __init__(
        self,
        connect: Callable[[], Connection],
        processes: int = 1,
        name: str | None = None,
        entry: str | None = None,
    ) -> None:
        self._connect, self._processes = connect, processes
        self.is_remote = entry is not None
        self._stations: list[Station] = []
        self._lock = threading.RLock()
        weakref.finalize(self, _close, self._stations)
        self.name = name or entry or "that was given"
        self.facts: dict[str, Any] = self._open(1)[0]
        self.name = name or self.facts["name"]

    @property
    def max_batch(self) -> int:
        return int(self.facts["lanes"] or MAX_ENVS * self._processes)

    def borrow(self, count: int) -> list[Loan]:
        with self._lock:
            loans = self._whole(count) if self.facts["lanes"] else self._spread(count)
            for station, lanes in loans:
                station.lent.update(lanes.tolist())
            return loans

    def give_back(self, loans: Sequence[Loan]) -> None:
        with self._lock:
            for station, lanes in loans:
                station.lent.difference_update(lanes.tolist())

    def ask(
        self, calls: Sequence[tuple[Any, ...]], where: Callable[[Station, int | None], str]
    ) -> list[Any]:
        """Make each (station, call, *arguments) at once. `where` words the place of a fault.

        After a fault, or a Ctrl-C that leaves answers unread, all hosts end until next needed.
        """
        with self._lock:
            try:
                for station, *call in calls:
                    station.connection.send(*call)
                answers = []
                for station, *_ in calls:
                    answers.append(station.connection.receive())
                return answers
            except Fault as fault:
                self.close()
                said = f"The environment {self.name} {fault}, {where(station, fault.lane)}."
                message = f"{said} {fault.advice}\n\n{fault.details}".rstrip()
                raise SimulatorError(message) from fault.__cause__
            except BaseException:
                if any(each.connection.busy for each in self._stations):
                    self.close()
                raise

    def close(self) -> None:
        with self._lock:
            _close(self._stations)

    def _open(self, count: int) -> list[Any]:
        first = len(self._stations)
        try:
            self._stations.extend(Station(self._connect()) for _ in range(count))
            return self.ask([(each, "open") for each in self._stations[first:]], _as_made)
        except BaseException:
            self.close()
            raise

    def _whole(self, count: int) -> list[Loan]:
        lanes = self.facts["lanes"]
        sizes = [min(lanes, count - first) for first in range(0, count, lanes)]
        self._open(len(sizes) - sum(not each.lent for each in self._stations))
        free = [each for each in self._stations if not each.lent]
        return [Loan(each, np.arange(size)) for each, size in zip(free, sizes, strict=False)]

    def _spread(self, count: int) -> list[Loan]:
        shares = np.array_split(np.arange(count), min(count, self._processes))
        self._open(len(shares) - len(self._stations))
        loans = []
        for station, share in zip(self._stations, shares, strict=False):
            free = [k for k in range(len(share) + len(station.lent)) if k not in station.lent]
            loans.append(Loan(station, np.array(free[: len(share)])))
        short = [(each, int(lanes[-1]) + 1) for each, lanes in loans if lanes[-1] >= each.made]
        self.ask([(station, "grow", needed) for station, needed in short], _as_made)
        for station, needed in short:
            station.made = needed
        return loans


def _as_made(*_: object) -> str:
    return "as it was made"


def _close(stations: list[Station]) -> None:
    while stations:
        stations.pop().connection.close()
