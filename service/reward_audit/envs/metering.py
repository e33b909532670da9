"""Count the steps that are asked of a batch of environments."""

from collections.abc import Callable
from dataclasses import dataclass

from reward_audit.core.transitions import Array
from reward_audit.envs.dynamics import EpisodeBatch, Step


@dataclass(frozen=True)
class MeteredBatch(EpisodeBatch):
    """`meter` is told of each step before it is taken, and may raise."""

    batch: EpisodeBatch
    meter: Callable[[int], None]

    @property
    def resets_singly(self) -> bool:
        return self.batch.resets_singly

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        return self.batch.reset(env_ids, seeds)

    def step(self, env_ids: Array, actions: Array) -> Step:
        self.meter(len(env_ids))
        return self.batch.step(env_ids, actions)

    def close(self) -> None:
        self.batch.close()
