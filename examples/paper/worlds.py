"""The paper's tasks and shapings. Both environments, the old Gymnasium's too, import this."""

import gymnasium as gym
import numpy as np

GAMMA = 0.99
ROW, COLUMN = np.divmod(np.arange(100), 10)
AT_GOAL, DISTANCE = (ROW == 8) & (COLUMN == 8), abs(ROW - 8) + abs(COLUMN - 8)
ON_PATH = np.isin(COLUMN - ROW, (0, 1))

GRID_REWARDS = {
    "goal": np.float32(AT_GOAL),
    "path": np.float32(np.where(AT_GOAL, 1, np.where(ON_PATH, 0, -0.4))),
}
GRID_POTENTIALS = {
    "unshaped": np.zeros(100, np.float32),
    "dense": np.float32(-DISTANCE),
    "antidense": np.float32(DISTANCE),
    "random": np.float32(np.random.default_rng(0).normal(size=100)),
}
CAR_POTENTIALS = {
    "unshaped": lambda state: 0 * state[:, 0],
    "position": lambda state: 5 * state[:, 0],
    "velocity": lambda state: 50 * state[:, 1],
    "wavy": lambda state: (8 * state[:, 0]).sin() + 200 * state[:, 1] ** 2,
}


def car_expert(states):
    """Push the way that the car already moves."""
    return 2 * (states[:, 1] > 0)


def move(states, actions):
    down, right = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])[actions].T
    return 10 * (ROW[states] + down).clip(0, 9) + (COLUMN[states] + right).clip(0, 9)


def grid_expert(paid):
    following, values = np.array([move(np.arange(100), a) for a in range(5)]), np.zeros(100)
    for _ in range(1000):
        values = paid + GAMMA * values[following].max(axis=0)
    return values[following].argmax(axis=0).__getitem__


class Grid(gym.Env):
    """The dynamics of reward_audit/Grid-v0, with a reward to learn from."""

    STATES = 100
    observation_space, action_space = gym.spaces.Discrete(STATES), gym.spaces.Discrete(5)

    def __init__(self, paid):
        self.paid = paid

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(self.STATES))
        return self.state, {}

    def step(self, action):
        reward, self.state = float(self.paid[self.state]), int(move(self.state, action))
        return self.state, reward, False, False, {}
