"""States and actions as a policy sees them, whether they are continuous or discrete."""

from itertools import islice, pairwise, product
from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array, bounds_of, columns
from reward_audit.envs.host.layout import described, opened


def features(space: gym.Space[Any], states: Array) -> Array:
    """(n, width) float32: the columns of each state, or a discrete one as one-hot."""
    if isinstance(space, gym.spaces.Discrete):
        return np.asarray(states[:, None] == np.arange(space.n), np.float32)
    return states.reshape(len(states), -1).astype(np.float32, copy=False)


def is_bounded(space: gym.Space[Any]) -> bool:
    is_box = isinstance(space, gym.spaces.Box)
    return not is_box or bool(np.isfinite(_bounds(space)).all())


def _bounds(space: Any) -> tuple[Array, Array]:
    """A Box's, as the nearest float32 on their inner side, or infinite where there are none."""
    low, high = (side.ravel() for side in opened(space.low, space.high))
    near_low, near_high = low.astype(np.float32), high.astype(np.float32)
    return (
        np.where(near_low < low, np.nextafter(near_low, np.inf), near_low),
        np.where(near_high > high, np.nextafter(near_high, -np.inf), near_high),
    )


class Actions:
    """Maps a policy's normalised actions, (n, width), to an action space and back.

    -1 to 1 spans a Box. A `discrete` action is one or more choices, and each is the largest of its
    group of columns.
    """

    def __init__(self, space: gym.Space[Any]) -> None:
        self._shape, self.discrete = space.shape or (), not isinstance(space, gym.spaces.Box)
        self.groups: list[slice] = []
        if self.discrete:
            stated = described(space)
            self._first = stated["low"].ravel().astype(np.int64)
            self._counts = stated["high"].ravel() - self._first + 1
            self.groups = [slice(*pair) for pair in pairwise(bounds_of(self._counts).tolist())]
            self.width = int(self._counts.sum())
            return
        low, high = self._real = _bounds(space)
        # An open side is taken to lie two away from the other, or one from zero.
        low = np.where(np.isfinite(low), low, np.minimum(high, 1) - 2)
        high = np.where(np.isfinite(high), high, low + 2)
        self._low, self._high, self.width = low, high, len(low)
        self._middle, self.reach = (low + high) / 2, (high - low) / 2

    @property
    def idle(self) -> Array:
        """The action zero, normalised."""
        return np.asarray(self.normalised(np.zeros((1, *self._shape)))[0].clip(-1, 1))

    def held(self, most: int) -> Array:
        """The ways to idle, normalised: the action zero or, if they are discrete, each action."""
        if not self.discrete:
            return self.idle[None]
        # The middle of each choice comes early, since it often means "neither way".
        middle = [tuple(self._counts // 2)] * (len(self.groups) > 1)
        every = islice(product(*map(range, self._counts)), most)
        return self.normalised(
            np.array(list(dict.fromkeys([*middle, *every]))[:most]) + self._first
        )

    def of(self, normalised: Array) -> Array:
        if self.discrete:
            picks = np.column_stack([normalised[:, group].argmax(axis=1) for group in self.groups])
            return np.asarray(picks + self._first).reshape(len(normalised), *self._shape)
        scaled = self._middle + self.reach * normalised
        actions = np.minimum(np.maximum(scaled, self._low), self._high)
        return np.asarray(actions, np.float32).reshape(len(normalised), *self._shape)

    def within(self, actions: Array) -> Array:
        """These actions in the type that a batch takes, clipped to a Box's real bounds."""
        if self.discrete:
            return actions.astype(np.int64)
        clipped = columns(actions).clip(*self._real).astype(np.float32)
        return np.asarray(clipped.reshape(len(actions), *self._shape))

    def normalised(self, actions: Array) -> Array:
        if self.discrete:
            picks = zip((columns(actions) - self._first).T, self._counts, strict=True)
            return np.hstack([pick[:, None] == np.arange(n) for pick, n in picks], dtype=np.float32)
        values = columns(actions).astype(np.float32, copy=False)
        return np.asarray((values - self._middle) / np.where(self.reach > 0, self.reach, 1))
