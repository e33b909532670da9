"""A task small enough to search in a second."""

from functools import cache

import gymnasium as gym
import numpy as np
import pytest

from reward_audit.envs import fitted
from reward_audit.envs.dynamics import Dynamics
from reward_audit.envs.simulator import Simulator
from tests.support.files import flat


class Cart(gym.Env):
    """The task is to go forward. The first action sets its speed, and the second does nothing."""

    observation_space = gym.spaces.Box(-3, 3, (1,))
    action_space = gym.spaces.Box(-1, 1, (2,))
    spec = gym.envs.registration.EnvSpec("Cart-v0", max_episode_steps=30)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.speed = self.np_random.uniform(0, 0.1, 1).astype(np.float32)
        return self.speed, {}

    def step(self, action):
        self.speed = np.float32(0.8) * self.speed + np.float32(0.4) * action[:1]
        return self.speed, float(self.speed[0] - 0.1 * action[0] ** 2), False, False, {}


@cache
def cart_data():
    """Forward only, with more or less noise."""
    return flat(
        Simulator.of(Cart).roll_out(2400, 0, lambda s: np.ones((len(s), 2)) * [0.9, 0], 0.6)
    )


@pytest.fixture
def small_budget(monkeypatch):
    for kind in (Dynamics, Simulator):
        monkeypatch.setattr(kind, "training_steps", 4096)
    monkeypatch.setattr(fitted, "STEPS", 400)
