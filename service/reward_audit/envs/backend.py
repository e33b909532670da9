"""What a kind of environment must give for a `Simulator` to be made of it."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

import gymnasium as gym

from reward_audit.core.transitions import Array
from reward_audit.envs.dynamics import EpisodeBatch, Step
from reward_audit.envs.physics import Divergences
from reward_audit.envs.robots import Robot
from reward_audit_client.task_description import TaskDescription

Options: TypeAlias = Mapping[str, bool | int | float]


class SettableEnv(Protocol):
    """One environment, with the id 0, that can go on from any observation."""

    def place(self, env_ids: Array, observations: Array) -> None: ...

    def step(self, env_ids: Array, actions: Array) -> Step: ...


class Backend(Protocol):
    """Subclass it to take the defaults, which say that it can do nothing more."""

    @property
    def name(self) -> str: ...

    @property
    def observation_space(self) -> gym.Space[Any]:
        """A Box, or a Discrete that starts at 0."""

    @property
    def action_space(self) -> gym.Space[Any]:
        """A Box, a Discrete that starts at 0, a MultiDiscrete or a MultiBinary."""

    @property
    def time_limit(self) -> int | None:
        """The one that the environment itself states."""

    @property
    def description(self) -> TaskDescription: ...

    def batch(
        self, num_envs: int, time_limit: int, divergences: Divergences, info: tuple[str, ...]
    ) -> EpisodeBatch:
        """Its steps carry the keys of `info` that match these patterns."""

    @property
    def max_batch(self) -> int:
        """The most episodes that are worth stepping together."""

    @property
    def lanes(self) -> int | None:
        return None

    @property
    def recorded_together(self) -> int:
        """The most episodes of a dataset that are recorded side by side."""
        return 1

    @property
    def obeys_seed(self) -> bool:
        return True

    @property
    def notes(self) -> list[str]:
        return []

    @property
    def has_reward(self) -> bool:
        return True

    @property
    def robot(self) -> Robot | None:
        """Its MuJoCo model and what is observed of it, if it is stepped as a robot."""
        return None

    @property
    def coarse(self) -> "Backend | None":
        """A copy with cheaper physics, if there is one whose policies carry over."""
        return None

    @property
    def parted_space(self) -> gym.Space[Any] | None:
        """The dict or tuple space that `observation_space` flattens, if there is one."""
        return None

    @property
    def can_set_state(self) -> bool:
        return False

    def settable_env(self, seed: int, divergences: Divergences) -> SettableEnv:
        raise TypeError(f"The state of {self.name} cannot be set.")

    def close(self) -> None:
        """End the environments and processes that it holds. They are made again if needed."""
        return
