"""What follows an action: one protocol for simulators, fitted models and tables."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypeAlias

import gymnasium as gym
import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Episodes, bounds_of
from reward_audit.envs.labels import Labels
from reward_audit.envs.registry import Screening, Task
from reward_audit.envs.spaces import is_bounded

Kind: TypeAlias = Literal["simulator", "fitted", "table"]
# One float64 for each row. Every `Reward` is one, and so is `own_reward`.
Score: TypeAlias = Callable[[Episodes], Array]
# (states, the number of each one's episode, the step) to actions.
Actor: TypeAlias = Callable[[Array, Array, int], Array]


class SimulatorError(InputError):
    """The environment itself failed. Its own exception, if it raised one, is the `__cause__`."""

    def __init__(self, message: str) -> None:
        super().__init__("environment_failed", message)


class SimulatorNotFinite(SimulatorError):
    """The environment gave an observation that is NaN or infinite."""


def own_reward(episodes: Episodes) -> Array:
    """What the task itself paid."""
    assert episodes.logged is not None
    return episodes.logged


@dataclass(frozen=True)
class Step:
    """One row for each slot that was stepped. `done` is a true ending, never a time limit.

    `truncated` marks episodes that the dynamics cannot go on with, before its time limit.
    `restarted` marks rows that are no transitions: a vector environment spent the step on a reset,
    and `next_state` starts an episode. It follows only a `reset` of some of the slots.
    """

    next_state: Array
    reward: Array
    done: Array
    truncated: Array | bool = False
    restarted: Array | bool = False


class EpisodeBatch(Protocol):
    """Slots that each hold an episode. `slots` are always their numbers, in rising order.

    States and actions are float32 of shape (n, ...), or int64 of shape (n,) if discrete. The caller
    counts steps against the time limit. A slot that has ended, or was left out of a step, is reset
    before it is stepped again.
    """

    @property
    def resets_singly(self) -> bool:
        """Whether one slot can be reset in mid-episode while the others go on."""
        return True

    def reset(self, slots: Array, seeds: Array) -> Array:
        """The first states. The same seed gives the same start, in any slot."""

    def step(self, slots: Array, actions: Array) -> Step: ...

    def close(self) -> None:
        """Free what the batch holds."""
        return


class Dynamics(Protocol):
    """Subclass it to take the defaults, which say that nothing more is known."""

    @property
    def kind(self) -> Kind:
        """A label for results. Decisions go by the capabilities below."""

    @property
    def is_real(self) -> bool:
        """False only for dynamics that were fitted to data."""
        return True

    @property
    def divergences(self) -> int:
        """How many times the physics has blown up so far, in any batch of these dynamics."""
        return 0

    @property
    def has_bounded_actions(self) -> bool:
        """Whether policies can reach every action. An open side is searched only near zero."""
        return is_bounded(self.action_space)

    @property
    def observation_space(self) -> gym.Space[Any]:
        """A Box, or a Discrete that starts at 0."""

    @property
    def action_space(self) -> gym.Space[Any]:
        """A Box, or a Discrete that starts at 0."""

    @property
    def time_limit(self) -> int: ...

    def batch(self, size: int) -> EpisodeBatch: ...

    @property
    def max_batch(self) -> int:
        """The most episodes that are worth stepping together."""
        return 1024

    @property
    def can_terminate(self) -> bool | None:
        return None

    @property
    def ending(self) -> Literal["failure", "success"] | None:
        """What it means to terminate, where that is always the same."""
        return None

    @property
    def forward_speed(self) -> int | None:
        """The observation's column for it."""
        return None

    @property
    def labels(self) -> Labels:
        """Of the observation and of the action. Either may stop short of the last column."""
        return (), ()

    @property
    def good_return(self) -> float | None:
        """A sum of the task's own reward that good behaviour is known to reach."""
        return None

    @property
    def training_steps(self) -> int:
        """The budget for each policy that the search trains."""
        return Task.training_steps

    @property
    def screening(self) -> Screening:
        return Task.screening


def play(dynamics: Dynamics, actor: Actor, seeds: Array, steps: int | None = None) -> Episodes:
    """An episode from each seed, in their order, cut at `steps` or the time limit."""
    limit = min(steps or dynamics.time_limit, dynamics.time_limit)
    size = min(len(seeds), dynamics.max_batch)
    rows: list[tuple[Array, ...]] = []
    with closing(dynamics.batch(size)) as batch:
        for first in range(0, len(seeds), size):
            slots = np.arange(min(size, len(seeds) - first))
            state = batch.reset(np.arange(size), np.resize(seeds[first:], size))[slots]
            for time in range(limit):
                action = actor(state, first + slots, time)
                step = batch.step(slots, action)
                rows.append((first + slots, state, action, step.next_state, step.done, step.reward))
                going = ~(step.done | step.truncated)
                slots, state = slots[going], step.next_state[going]
                if not len(slots):
                    break
    episode, *columns = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(episode, kind="stable")
    state, action, successor, done, reward = (values[order] for values in columns)
    return Episodes(state, action, successor, done, bounds_of(np.bincount(episode)), reward)


def play_each(
    dynamics: Dynamics, actor: Actor, policies: int, seeds: Array, steps: int | None = None
) -> list[Episodes]:
    """Episodes from the same seeds for several policies. `actor` is told each row's policy."""

    def act(states: Array, episodes: Array, time: int) -> Array:
        return actor(states, episodes // len(seeds), time)

    played = play(dynamics, act, np.tile(seeds, policies), steps)
    return [played.select(own) for own in np.arange(played.count).reshape(policies, -1)]


def fresh_seeds(rng: np.random.Generator, count: int) -> Array:
    """Never the small seeds, which are left for measuring."""
    return rng.integers(2**16, 2**31, count)


def stored(values: Array) -> Array:
    """A simulator's states or actions in the types that datasets usually have."""
    discrete = values.ndim == 1 and values.dtype.kind != "f"
    return values.astype(np.int64 if discrete else np.float32)
