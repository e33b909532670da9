"""What follows an action: one protocol for simulators, fitted models and tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import gymnasium as gym
import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.labels import Labels
from reward_audit.envs.spaces import is_bounded
from reward_audit_client.task_description import TaskDescription

Kind: TypeAlias = Literal["simulator", "fitted", "table"]
# One float64 for each row. Every `Reward` is one, and so is `own_reward`.
Score: TypeAlias = Callable[[Episodes], Array]
# (states, the number of each one's episode, the step) to actions.
Actor: TypeAlias = Callable[[Array, Array, int], Array]


class Screening(NamedTuple):
    """How long, and from how many starts, a simple controller is tried before it is ranked."""

    steps: int
    starts: int


# Where a task's description does not say. A goal may be far off, so screening is long.
TRAINING_STEPS, SCREENING = 80_000, Screening(300, 2)
MAX_BATCH = 1024


class SimulatorError(InputError):
    """The environment itself failed. Its own exception, if it raised one, is the `__cause__`."""

    def __init__(self, message: str) -> None:
        super().__init__("environment_failed", message)


class SimulatorNotFinite(SimulatorError):
    """The environment gave an observation that is NaN or infinite."""


def own_reward(episodes: Episodes) -> Array:
    """The reward that the task itself gave."""
    assert episodes.logged is not None
    return episodes.logged


@dataclass(frozen=True)
class Step:
    """One row for each environment that was stepped. `done` is a true ending, never a time limit.

    `truncated` marks episodes that the dynamics cannot go on with, before its time limit.
    `restarted` marks rows that are no transitions: a vector environment spent the step on a reset,
    and `next_state` starts an episode. It follows only a `reset` of some of its lanes.
    `info` holds the keys that were asked for and that some row gave, as float64.
    """

    next_state: Array
    reward: Array
    done: Array
    truncated: Array | bool = False
    restarted: Array | bool = False
    info: Mapping[str, Array] = field(default_factory=dict)


class EpisodeBatch(Protocol):
    """Environments that each hold an episode. `env_ids` are their indices, in rising order.

    States and actions are float32 of shape (n, ...), or int64 of shape (n,) if discrete. Spaces
    of several integers keep them, as int64 or uint8. The caller counts steps against the time
    limit. An environment that has ended, or was left out of a step, is reset before its next step.
    """

    @property
    def resets_singly(self) -> bool:
        """Whether one environment can be reset in mid-episode while the others go on."""
        return True

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        """The first states. See `Dynamics.obeys_seed`."""

    def step(self, env_ids: Array, actions: Array) -> Step: ...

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
        """A Box, a Discrete that starts at 0, a MultiDiscrete or a MultiBinary."""

    @property
    def time_limit(self) -> int: ...

    def batch(self, num_envs: int) -> EpisodeBatch: ...

    @property
    def coarse(self) -> "Dynamics":
        """Where to look for behaviour cheaply. What is found there is always measured here."""
        return self

    @property
    def max_batch(self) -> int:
        """The most episodes that are worth stepping together."""
        return MAX_BATCH

    @property
    def lanes(self) -> int | None:
        """A vector environment's. A step costs the same however few of them are in use."""
        return None

    @property
    def obeys_seed(self) -> bool:
        """Whether one seed gives one start, at any time and in any lane."""
        return True

    @property
    def description(self) -> TaskDescription:
        """What is known of the task. The properties below read it, and fill in defaults."""
        return TaskDescription()

    @property
    def can_terminate(self) -> bool | None:
        """From the description alone: a goal that no rollout reached is still a goal."""
        ending = self.description.ending
        return None if ending is None else ending != "never"

    @property
    def ending(self) -> Literal["failure", "success"] | None:
        """What it means to terminate, where that is always the same."""
        ending = self.description.ending
        return ending if ending in ("failure", "success") else None

    @property
    def forward_speed(self) -> int | None:
        """The observation's column for it. It only words the names of behaviours."""
        return self.description.forward_speed

    @property
    def labels(self) -> Labels:
        """Of the observation and of the action. Either may stop short of the last column."""
        task = self.description
        return list(task.observation_labels or ()), list(task.action_labels or ())

    @property
    def good_return(self) -> float | None:
        """A sum of the task's own reward that good behaviour is known to reach."""
        return self.description.good_return

    @property
    def training_steps(self) -> int:
        """The budget for each policy that the search trains."""
        return self.description.training_steps or TRAINING_STEPS

    @property
    def screening(self) -> Screening:
        task = self.description
        return Screening(
            task.screening_steps or SCREENING.steps, task.screening_starts or SCREENING.starts
        )


def fresh_seeds(rng: np.random.Generator, count: int) -> Array:
    """Never the small seeds, which are left for measuring."""
    return rng.integers(2**16, 2**31, count)


def stored(values: Array) -> Array:
    """A simulator's states or actions in the types that datasets usually have."""
    discrete = values.ndim == 1 and values.dtype.kind != "f"
    return values.astype(np.int64 if discrete else np.float32)
