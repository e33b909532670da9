"""Any dynamics as one Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.envs.dynamics import Dynamics, stored


class SingleEnv(gym.Env[Any, Any]):
    def __init__(self, dynamics: Dynamics) -> None:
        self.observation_space = dynamics.observation_space
        self.action_space = dynamics.action_space
        self._batch, self._env_ids = dynamics.batch(1), np.arange(1)
        self._limit, self._steps = dynamics.time_limit, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        start = self.np_random.integers(2**31) if seed is None else seed
        return self._batch.reset(self._env_ids, np.array([start]))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._batch.step(self._env_ids, stored(np.array([action])))
        self._steps += 1
        truncated = bool(np.any(step.truncated)) or self._steps >= self._limit
        return step.next_state[0], float(step.reward[0]), bool(step.done[0]), truncated, {}

    def close(self) -> None:
        self._batch.close()
