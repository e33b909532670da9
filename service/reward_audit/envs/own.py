"""A user's Gymnasium environment as a backend. Its state is never set."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from reward_audit.core.errors import InputError
from reward_audit.envs import parts
from reward_audit.envs.backend import Backend
from reward_audit.envs.blame import blaming
from reward_audit.envs.dynamics import EpisodeBatch
from reward_audit.envs.gym_batches import (
    MAX_ENVS,
    AnyEnv,
    EnvBatch,
    EnvSource,
    Spaces,
    VectorBatch,
    name_of,
    stated_time_limit,
)
from reward_audit.envs.physics import Divergences, quietly
from reward_audit_client import documents
from reward_audit_client.errors import UsageError
from reward_audit_client.task_description import TaskDescription


@dataclass(frozen=True)
class Described:
    """A function that makes an environment, with what is known of its task."""

    make_env: Callable[[], AnyEnv]
    description: TaskDescription

    def __call__(self) -> AnyEnv:
        return self.make_env()


def describe(make_env: Callable[[], AnyEnv], **description: Any) -> Described:
    """Say what is known of your environment's task, and give the result as `env`.

    The keywords are the fields of `TaskDescription`, such as `ending` and `good_return`.
    """
    if not callable(make_env):
        raise UsageError(
            "`describe` takes a function that makes an environment, such as `lambda: "
            f"gym.make(...)`; it was given a {type(make_env).__name__}. A task file takes the "
            "same keys itself."
        )
    return Described(make_env, documents.read(description, TaskDescription, "description"))


class OwnEnv(Backend):
    """From a function that makes an environment or a vector environment."""

    def __init__(self, make_env: Callable[[], AnyEnv], name: str | None = None) -> None:
        with quietly(), blaming(name or "that was given", lambda: "as it was made"):
            env = make_env()
        if not isinstance(env, gym.Env | VectorEnv):
            raise InputError(
                "invalid_environment",
                "The function must return a gymnasium.Env or a gymnasium.vector.VectorEnv; it "
                f"returned a {type(env).__name__}.",
            )
        self._make_env, self._name = make_env, name or name_of(env)
        with blaming(self._name, lambda: "as it was inspected"), quietly(), closing(env):
            self._lanes = env.num_envs if isinstance(env, VectorEnv) else None
            self._time_limit, self._spaces = stated_time_limit(env), Spaces(env)

    @property
    def name(self) -> str:
        return self._name

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self._spaces.observation

    @property
    def action_space(self) -> gym.Space[Any]:
        return self._spaces.action

    @property
    def parted_space(self) -> gym.Space[Any] | None:
        return self._spaces.parted

    @property
    def time_limit(self) -> int | None:
        return self._time_limit

    @property
    def description(self) -> TaskDescription:
        labels = None if self.parted_space is None else tuple(parts.labels(self.parted_space))
        found, given = TaskDescription(observation_labels=labels), self._make_env
        return given.description.over(found) if isinstance(given, Described) else found

    def batch(
        self, num_envs: int, time_limit: int, divergences: Divergences, info: tuple[str, ...]
    ) -> EpisodeBatch:
        endless = self.description.ending == "never"
        source = EnvSource(self._name, self._make_env, self._spaces, divergences, endless, info)
        if self._lanes is None:
            return EnvBatch(source, num_envs)
        return VectorBatch(source, num_envs, self._lanes, time_limit)

    @property
    def max_batch(self) -> int:
        return max(self._lanes or 0, MAX_ENVS)

    def gymnasium_env(self) -> AnyEnv:
        with quietly(), blaming(self._name, lambda: "as it was made"):
            return self._make_env()
