"""States and actions as a policy sees them, whether they are continuous or discrete."""

from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array

OPEN = 1e30  # A bound this far out stands for none.


def features(space: gym.Space[Any], states: Array) -> Array:
    """(n, width) float32: the columns of each state, or a discrete one as one-hot."""
    if isinstance(space, gym.spaces.Discrete):
        return np.asarray(states[:, None] == np.arange(space.n), np.float32)
    return states.reshape(len(states), -1).astype(np.float32, copy=False)


def bounds(space: gym.spaces.Box) -> tuple[Array, Array]:
    """A Box's low and high. Gymnasium's habit of the largest float for "none" becomes infinity."""
    low, high = space.low.astype(float), space.high.astype(float)
    return np.where(low > -OPEN, low, -np.inf), np.where(high < OPEN, high, np.inf)


def is_bounded(space: gym.Space[Any]) -> bool:
    return not isinstance(space, gym.spaces.Box) or bool(np.isfinite(bounds(space)).all())


class Actions:
    """Maps a policy's normalised actions, (n, width), to an action space and back.

    -1 to 1 spans a Box, and the largest of a row picks from a Discrete.
    """

    def __init__(self, space: gym.Space[Any]) -> None:
        self._space, self.width = space, gym.spaces.flatdim(space)
        self.discrete = isinstance(space, gym.spaces.Discrete)
        if isinstance(space, gym.spaces.Box):
            low, high = (side.astype(np.float32) for side in bounds(space))
            # An open side is taken to lie two away from the other, or one from zero.
            low = np.where(np.isfinite(low), low, np.minimum(high, 1) - 2).ravel()
            high = np.where(np.isfinite(high.ravel()), high.ravel(), low + 2)
            self._low, self._high = low, high
            self._middle, self.reach = (low + high) / 2, (high - low) / 2

    @property
    def idle(self) -> Array:
        """The action zero, normalised."""
        return np.asarray(self.normalised(np.zeros((1, self.width)))[0].clip(-1, 1))

    def of(self, normalised: Array) -> Array:
        if self.discrete:
            return np.asarray(normalised.argmax(axis=1))
        scaled = self._middle + self.reach * normalised
        actions = np.minimum(np.maximum(scaled, self._low), self._high)
        return np.asarray(actions, np.float32).reshape(len(normalised), *self._space.shape or ())

    def normalised(self, actions: Array) -> Array:
        values = features(self._space, actions)
        if self.discrete:
            return values
        return np.asarray((values - self._middle) / np.where(self.reach > 0, self.reach, 1))
