"""A user's environment as a backend, here or in its own interpreter. Its state is never set."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.envs import parts, stated_spaces
from reward_audit.envs.backend import Backend
from reward_audit.envs.hosts import InProcess
from reward_audit.envs.lane_batch import LaneBatch
from reward_audit.envs.lanes import LanePool
from reward_audit.envs.physics import Divergences
from reward_audit_client import documents
from reward_audit_client.errors import UsageError
from reward_audit_client.task_description import TaskDescription

SEED_TRIALS = 3  # A start that is drawn from a short list may repeat once by chance.


@dataclass(frozen=True)
class Described:
    """A function that makes an environment, with what is known of its task."""

    make_env: Callable[[], Any]
    description: TaskDescription

    def __call__(self) -> Any:
        return self.make_env()


def describe(make_env: Callable[[], Any], **description: Any) -> Described:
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
    def __init__(self, pool: LanePool) -> None:
        self._pool, facts = pool, pool.facts
        try:
            self._actions = stated_spaces.action_space(facts["action_space"])
            self._given = documents.read(facts["description"], TaskDescription, "description")
        except (InputError, UsageError):
            pool.close()
            raise
        self._observations = stated_spaces.observation_space(facts["observation_space"])

    @staticmethod
    def in_process(make_env: Callable[[], Any]) -> "OwnEnv":
        return OwnEnv(LanePool(partial(InProcess, make_env)))

    @property
    def name(self) -> str:
        return self._pool.name

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self._observations

    @property
    def action_space(self) -> gym.Space[Any]:
        return self._actions

    @cached_property
    def parted_space(self) -> gym.Space[Any] | None:
        facts = self._pool.facts
        return stated_spaces.space_of(facts["observation_space"]) if facts["parted"] else None

    @property
    def time_limit(self) -> int | None:
        limit: int | None = self._pool.facts["time_limit"]
        return limit

    @cached_property
    def description(self) -> TaskDescription:
        space = self.parted_space
        labels = self._pool.facts["labels"] if space is None else parts.labels(space)
        return self._given.over(TaskDescription(observation_labels=tuple(labels or ()) or None))

    @property
    def notes(self) -> list[str]:
        return list(self._pool.facts["notes"])

    def batch(
        self, num_envs: int, time_limit: int, divergences: Divergences, info: tuple[str, ...]
    ) -> LaneBatch:
        endless = self.description.ending == "never"
        return LaneBatch(self._pool, num_envs, time_limit, divergences, info, endless)

    @property
    def max_batch(self) -> int:
        return self._pool.max_batch

    @property
    def lanes(self) -> int | None:
        lanes: int | None = self._pool.facts["lanes"]
        return lanes

    @property
    def recorded_together(self) -> int:
        return self.max_batch if self.lanes or self._pool.is_remote else 1

    @cached_property
    def obeys_seed(self) -> bool:
        env_ids = np.arange(min(2, self.max_batch))
        with closing(self.batch(len(env_ids), 1, Divergences(), ())) as batch:
            starts = [batch.reset(env_ids, np.ones_like(env_ids)) for _ in range(SEED_TRIALS)]
        return bool(np.allclose(starts, starts[0][0], atol=1e-6))

    def close(self) -> None:
        self._pool.close()
