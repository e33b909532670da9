"""An environment of 5,000 steps a second, with a quadruped's widths and twelve terms."""

import time

import gymnasium as gym
import numpy as np

TERMS = [f"reward_{k}" for k in range(12)]


class Busy(gym.Env):
    observation_space, action_space = gym.spaces.Box(-1, 1, (46,)), gym.spaces.Box(-1, 1, (12,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(46), {}

    def step(self, action):
        until = time.thread_time() + 1 / 5000
        outcome = np.zeros(46), 0.0, False, False, dict.fromkeys(TERMS, 0.0)
        while time.thread_time() < until:
            pass
        return outcome


def make():
    return gym.wrappers.TimeLimit(Busy(), 200)
