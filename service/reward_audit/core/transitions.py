"""Transitions, as recorded episodes or as a whole transition table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from reward_audit.core.errors import InputError

Array: TypeAlias = NDArray[Any]
Progress: TypeAlias = Callable[[float], None]


def ignore_progress(fraction: float) -> None:
    """The `Progress` of a caller that does not watch."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows of (s, a, s', done). `done` marks a true terminal state, never a time limit.

    Discrete states and actions are integers of shape (n,); all others have shape (n, ...).
    `previous` states each row's `previous_action`, for rows that were taken out of their episodes.
    `own` does the same for `own_rewards`.
    `info` holds what the environment reported with each step, as floats of shape (n, ...).
    """

    state: Array
    action: Array
    next_state: Array
    done: Array
    previous: Array | None = field(default=None, kw_only=True)
    own: Array | None = field(default=None, kw_only=True)
    info: Mapping[str, Array] = field(default_factory=dict, kw_only=True)

    def __len__(self) -> int:
        return len(self.done)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.state, self.action, self.next_state, self.done

    @property
    def previous_action(self) -> Array:
        """The action of the step before; zero at an episode's start, or if that is not known."""
        return np.zeros_like(self.action) if self._history is None else self._history

    @property
    def _history(self) -> Array | None:
        return self.previous

    @property
    def own_rewards(self) -> Array | None:
        """What the environment paid for each row, if that is known."""
        return self.own

    def rows(self, index: Array | slice) -> "Batch":
        previous = None if self._history is None else self._history[index]
        arrays = (values[index] for values in self.arrays)
        own = None if self.own_rewards is None else self.own_rewards[index]
        return Batch(*arrays, previous=previous, own=own, info=self.info_of(index))

    def info_of(self, index: Array | slice) -> dict[str, Array]:
        return {key: values[index] for key, values in self.info.items()}

    @property
    def discrete_states(self) -> bool:
        return is_discrete(self.state)

    @property
    def discrete_actions(self) -> bool:
        return is_discrete(self.action)

    @cached_property
    def path(self) -> Array:
        """The states on which to evaluate a potential; `source` and `target` index them."""
        return np.concatenate([self.state, self.next_state])

    @cached_property
    def source(self) -> Array:
        return np.arange(len(self))

    @property
    def target(self) -> Array:
        return self.source + len(self)

    @property
    def weights(self) -> Array:
        """What each row counts for in a mean."""
        return np.ones(len(self))

    def with_done(self, done: bool) -> "Batch":
        return replace(self.rows(slice(None)), done=np.full(len(self), done))

    def discounts(self, gamma: float) -> Array:
        """What Φ(s') counts for in each row: γ, or nothing at a terminal state."""
        return np.where(self.done, 0.0, gamma)


class Reward(Protocol):
    """Any reward: one float64 for each row."""

    def __call__(self, batch: Batch, /) -> Array: ...


def reads(reward: object, role: str) -> bool:
    """False only where the reward says, by its `reads`, that it ignores this part of a row."""
    return role in getattr(reward, "reads", (role,))


def reads_info(reward: object) -> bool:
    """If so, it has an answer only for transitions that happened."""
    return "info" in getattr(reward, "reads", ())


class Ending(IntEnum):
    TRUNCATED = 0
    TERMINATED = 1
    UNKNOWN = 2


@dataclass(frozen=True, eq=False)
class Episodes(Batch):
    """Transitions in the order they happened. Episode k is rows `bounds[k]:bounds[k + 1]`.

    `stated_endings` says more than `done` can: that an ending's cause is unknown, or that an
    episode terminated in a step that was dropped for lack of a next state.
    """

    bounds: Array
    logged: Array | None = None
    stated_endings: Array | None = None

    def __post_init__(self) -> None:
        if len(self) == 0:
            raise InputError(
                "empty_dataset", "The dataset has no transitions. Record at least one episode."
            )
        if self.bounds[0] != 0 or self.bounds[-1] != len(self) or (self.lengths <= 0).any():
            raise ValueError("episode bounds must rise from 0 to the number of rows")
        if self.done[self.continued].any():
            raise ValueError("a terminal transition must end its episode")

    @property
    def own_rewards(self) -> Array | None:
        return self.logged

    @property
    def count(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.bounds)

    @property
    def last_rows(self) -> Array:
        return self.bounds[1:] - 1

    @property
    def endings(self) -> Array:
        """The `Ending` of each episode."""
        if self.stated_endings is None:
            return self.done[self.last_rows].astype(np.int8)
        return self.stated_endings

    @property
    def terminated(self) -> Array:
        return np.asarray(self.endings == Ending.TERMINATED)

    @cached_property
    def _history(self) -> Array:
        if self.previous is not None:
            return self.previous
        shifted = np.roll(self.action, 1, axis=0)
        shifted[self.bounds[:-1]] = 0
        return shifted

    @cached_property
    def step(self) -> Array:
        """How far into its episode each row is."""
        return np.asarray(np.arange(len(self)) - self.bounds[self.episode])

    @cached_property
    def episode(self) -> Array:
        """The episode of each row."""
        return np.repeat(np.arange(self.count), self.lengths)

    @cached_property
    def continued(self) -> Array:
        """The rows that are followed by another of the same episode."""
        return np.delete(np.arange(len(self)), self.last_rows)

    @cached_property
    def path(self) -> Array:
        """Each visited state once: an episode of T steps gives T + 1 rows."""
        return np.insert(self.state, self.bounds[1:], self.next_state[self.last_rows], axis=0)

    @cached_property
    def source(self) -> Array:
        return np.asarray(np.arange(len(self)) + self.episode)

    @property
    def target(self) -> Array:
        return self.source + 1

    def rows_of(self, episodes: Array) -> Array:
        """The rows of the episodes with these numbers, one episode after another."""
        lengths = self.lengths[episodes]
        shifts = self.bounds[episodes] - bounds_of(lengths)[:-1]
        return np.asarray(np.arange(lengths.sum()) + np.repeat(shifts, lengths))

    def take(self, episodes: Array) -> "Episodes":
        """The episodes with these numbers, in this order."""
        rows = self.rows_of(episodes)
        logged = None if self.logged is None else self.logged[rows]
        bounds = bounds_of(self.lengths[episodes])
        arrays = self.state[rows], self.action[rows], self.next_state[rows], self.done[rows]
        previous = None if self.previous is None else self.previous[rows]
        endings, info = self.endings[episodes], self.info_of(rows)
        return Episodes(*arrays, bounds, logged, endings, previous=previous, info=info)

    def select(self, episodes: Array) -> "Episodes":
        """The episodes with these numbers, in the dataset's order."""
        return self.take(np.unique(episodes))


@dataclass(frozen=True, eq=False)
class Table(Batch):
    """Every outcome of every (s, a) of a finite environment, with its probability."""

    probability: Array
    logged: Array | None
    initial: Array

    @property
    def weights(self) -> Array:
        return self.probability

    @property
    def states(self) -> int:
        return len(self.initial)

    @property
    def actions(self) -> int:
        return int(self.action.max()) + 1

    @cached_property
    def choice(self) -> Array:
        """The (s, a) of each row as one number."""
        return np.asarray(self.state * self.actions + self.action)

    def select(self, rows: Array) -> "Table":
        logged = None if self.logged is None else self.logged[rows]
        return Table(*self.rows(rows).arrays, self.probability[rows], logged, self.initial)

    def expected(self, values: Array) -> Array:
        """The expectation of a value per row over successors, as (states, actions)."""
        size = self.states * self.actions
        total = np.bincount(self.choice, self.probability * values, size)
        return total.reshape(self.states, self.actions)


def is_discrete(values: Array) -> bool:
    return values.ndim == 1 and values.dtype.kind in "iu"


def columns(values: Array) -> Array:
    """A view with one row per transition and one column per number."""
    return values.reshape(len(values), -1)


def bounds_of(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def join(parts: list[Episodes]) -> Episodes:
    """One dataset of several, in the first one's types. It has a log only if they all do.

    A key of `info` that a part lacks is zero there.
    """

    def joined(name: str) -> Array:
        each = [getattr(part, name) for part in parts]
        return np.concatenate(each, dtype=each[0].dtype, casting="unsafe")

    cut = any(part.previous is not None for part in parts)
    logs = [part.logged for part in parts if part.logged is not None]
    return Episodes(
        **{name: joined(name) for name in ("state", "action", "next_state", "done")},
        bounds=bounds_of(np.concatenate([part.lengths for part in parts])),
        logged=np.concatenate(logs) if len(logs) == len(parts) else None,
        stated_endings=np.concatenate([part.endings for part in parts]),
        previous=joined("previous_action") if cut else None,
        info=joined_info([(part.info, len(part)) for part in parts]),
    )


def joined_info(parts: Sequence[tuple[Mapping[str, Array], int]]) -> dict[str, Array]:
    """Concatenate (info, its number of rows). Environments leave out keys, which count as zero."""
    shapes = {key: values.shape[1:] for info, _ in parts for key, values in info.items()}
    return {
        key: np.concatenate([info.get(key, np.zeros((rows, *shape))) for info, rows in parts])
        for key, shape in shapes.items()
    }
