"""Saving work as it goes, so that a later try of the same job can go on from there."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from reward_audit.core.transitions import Array

Arrays: TypeAlias = dict[str, Array]


@dataclass
class Checkpointer:
    """What has been saved of one piece of work. By default nothing was, and nothing is stored."""

    saved: Arrays = field(default_factory=dict)
    store: Callable[[Arrays], None] = lambda arrays: None

    def save(self, arrays: Arrays) -> None:
        """Replace all that was saved."""
        self.saved = arrays
        self.store(arrays)

    def section(self, name: str) -> "Checkpointer":
        """Make a checkpointer for one part of the work, which leaves the other parts alone."""
        prefix = f"{name}."

        def store(arrays: Arrays) -> None:
            others = {key: each for key, each in self.saved.items() if not key.startswith(prefix)}
            self.save(others | _prefixed(prefix, arrays))

        own = {key: each for key, each in self.saved.items() if key.startswith(prefix)}
        return Checkpointer({key.removeprefix(prefix): each for key, each in own.items()}, store)

    def once(self, work: Callable[["Checkpointer"], Arrays]) -> Arrays:
        """Do `work` unless its result is saved. The result replaces what it saved on the way."""
        if not self.section("result").saved:
            self.save(_prefixed("result.", work(self.section("unfinished"))))
        return self.section("result").saved


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {prefix + key: each for key, each in arrays.items()}
