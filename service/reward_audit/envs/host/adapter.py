"""What every kind of environment is made to look like: lanes that are reset and stepped."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from .errors import Refusal
from .layout import Layout
from .tensors import Array, to_numpy


class Outcome(NamedTuple):
    """The fields of a `Step`, and how many times the physics blew up."""

    next_state: Array
    reward: Array
    done: Array
    truncated: Array
    info: dict[str, Array]
    restarted: Array | bool = False
    divergences: int = 0


class Physics(NamedTuple):
    """An environment's `MjModel`, and how long a step lasts."""

    model: Any
    seconds: float


def require_one_number(reward: Any) -> None:
    """`reward` is that of one lane."""
    if (size := to_numpy(reward).size) != 1:
        raise Refusal(
            f"Its reward is {size} numbers a step, and an audit takes one. Wrap it so that it "
            "gives the weighted sum that you train on."
        )


class Adapter(ABC):
    """Its `__init__` takes the environment and the function that made it, and sets these."""

    name: str
    layout: Layout
    action_space: Any  # As `layout.described` gives it.
    time_limit: int | None = None
    num_lanes: int | None = None  # None where lanes are separate environments, made on demand.
    resets_singly = True
    labels: list[str] | None = None
    notes: tuple[str, ...] = ()
    busy_lane: int | None = None  # The one to blame for an exception, if that can be told.

    def __init__(self, env: Any, make: Callable[[], Any]) -> None:
        self.env = env

    @staticmethod
    @abstractmethod
    def takes(env: Any) -> bool: ...

    def grow(self, count: int) -> None:
        """Have at least this many lanes. Only those with no `num_lanes` are asked."""
        raise NotImplementedError

    @abstractmethod
    def reset(self, lanes: Array, seeds: Array, whole: bool) -> Array:
        """Their first states. `whole` says that no other lane is in use."""

    @abstractmethod
    def step(self, lanes: Array, actions: Array, patterns: tuple[str, ...]) -> Outcome:
        """A row for each of `lanes`, with the keys of `info` that match `patterns`."""

    def physics(self) -> Physics | None:
        """None unless it is MuJoCo."""
        return None

    def moves(self) -> Array | None:
        """The transition table that it states, as `stated_moves` gives it."""
        return None

    def joints(self, lanes: Array) -> tuple[Array, Array]:
        """The `qpos` and `qvel` of these lanes. Only those with `physics` are asked."""
        raise NotImplementedError

    def close(self) -> None:
        self.env.close()
