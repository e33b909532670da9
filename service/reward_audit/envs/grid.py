"""The grid world of Jenner and Gleave (2022)."""

from typing import Any

import gymnasium as gym
import numpy as np

MOVES = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # stay, up, down, left, right
MAX_SIZE = 100


class Grid(gym.Env[int, int]):
    """A state is row * size + column. A move into a wall stays, and nothing terminates.

    It has no reward of its own: the rewards under audit give it a task.
    """

    def __init__(self, size: int = 10) -> None:
        if not isinstance(size, int) or not 2 <= size <= MAX_SIZE:
            raise ValueError(f"size must be a whole number from 2 to {MAX_SIZE}")
        self.size = size
        self.observation_space: gym.Space[Any] = gym.spaces.Discrete(size * size)
        self.action_space: gym.Space[Any] = gym.spaces.Discrete(len(MOVES))
        self.initial_state_distrib = np.full(size * size, 1 / size**2)
        # The table has the layout of Gymnasium's toy text environments.
        self.P = {
            state: {
                action: [(1.0, self._move(state, *move), 0.0, False)]
                for action, move in enumerate(MOVES)
            }
            for state in range(size * size)
        }
        self.s = 0

    def _move(self, state: int, down: int, right: int) -> int:
        row, column = state // self.size + down, state % self.size + right
        inside = 0 <= row < self.size and 0 <= column < self.size
        return row * self.size + column if inside else state

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.s = int(self.np_random.integers(self.size**2))
        return self.s, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        [(_, self.s, reward, _)] = self.P[self.s][int(action)]
        return self.s, reward, False, False, {}
