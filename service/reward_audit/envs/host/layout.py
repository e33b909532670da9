"""Spaces as plain data, and observations as the arrays that a dataset would hold.

Spaces are known by their classes' names, since mjlab has its own and JAX tasks have none.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .errors import Refusal
from .tensors import Array, to_numpy

OPEN = 1e30  # A bound this far out stands for none.


def is_a(thing: object, *names: str) -> bool:
    return any(each.__name__ in names for each in type(thing).__mro__)


def box(shape: Sequence[int], low: Any = -np.inf, high: Any = np.inf, dtype: Any = "f4") -> Any:
    low, high = (np.broadcast_to(np.asarray(side, dtype), shape) for side in (low, high))
    return {"kind": "Box", "low": low, "high": high}


def opened(low: Array, high: Array) -> tuple[Array, Array]:
    """Gymnasium's habit of the largest float for "no bound" becomes infinity."""
    low, high = low.astype(float), high.astype(float)
    return np.where(low > -OPEN, low, -np.inf), np.where(high < OPEN, high, np.inf)


def described(space: Any) -> Any:
    """Its `kind`, with its `low` and `high` or its `parts`. Only arrays of numbers have bounds."""
    if is_a(space, "Dict"):
        return {"kind": "Dict", "parts": [[k, described(v)] for k, v in space.spaces.items()]}
    if is_a(space, "Tuple"):
        return {"kind": "Tuple", "parts": [[k, described(v)] for k, v in enumerate(space.spaces)]}
    if is_a(space, "Box"):
        return box(space.shape, space.low, space.high, space.dtype)
    if is_a(space, "MultiBinary"):
        return {**box(space.shape, 0, 1, space.dtype), "kind": "MultiBinary"}
    for kind, count in (("Discrete", "n"), ("MultiDiscrete", "nvec")):
        if is_a(space, kind):
            first = getattr(space, "start", 0)
            last = first + getattr(space, count) - 1
            return {**box(space.shape, first, last, space.dtype), "kind": kind}
    return {"kind": type(space).__name__}


class Layout:
    """A Dict or Tuple is flattened as Gymnasium does, with discrete parts one-hot.

    Any other space keeps its numbers and its shape, and so does a tuple of discrete values.
    """

    def __init__(self, space: Any) -> None:
        self.dropped: list[str] = []
        self.space = self._numeric(space, ())
        if self.space is None:
            raise Refusal(
                f"Observations must hold arrays of numbers; these are a {space['kind']} with none. "
                "Wrap the environment in a gymnasium.ObservationWrapper."
            )
        self._leaves = list(_leaves(self.space, ()))
        kinds = {part["kind"] for _, part in self.space.get("parts", ())}
        self.parted = bool(kinds) and (space["kind"], kinds) != ("Tuple", {"Discrete"})
        self.dtype: Any = np.float32
        self.shape: tuple[int, ...] = (-1,)
        if not kinds:
            low = self.space["low"]
            if space["kind"] == "Discrete" and low == 0:
                self.dtype, self.shape = np.int64, ()
            elif low.dtype.kind != "f" and low.size > 1:
                self.dtype, self.shape = np.uint8 if low.dtype == np.uint8 else np.int64, low.shape
            else:
                self.shape = low.shape or (1,)

    def of_each(self, observations: Sequence[Any]) -> Array:
        """From one observation for each row."""
        parts = [[to_numpy(_at(o, path)) for o in observations] for path, _ in self._leaves]
        return self._joined([np.array(part) for part in parts])

    def of_lanes(self, observations: Any) -> Array:
        """From a vector environment's, whose every part has a row for each lane."""
        return self._joined([to_numpy(_at(observations, path)) for path, _ in self._leaves])

    def _joined(self, parts: list[Array]) -> Array:
        blocks = []
        for values, (_, leaf) in zip(parts, self._leaves):
            if values[0].size != leaf["low"].size:
                raise Refusal(
                    f"The environment gave an observation of shape {values.shape[1:]}, where its "
                    f"space says {leaf['low'].shape}. Make them agree."
                )
            block = values.reshape(len(values), -1)
            if self.parted and leaf["kind"] in ("Discrete", "MultiDiscrete"):
                ranges = zip(block.T, leaf["low"].ravel().tolist(), leaf["high"].ravel().tolist())
                blocks += [v[:, None] == np.arange(low, high + 1) for v, low, high in ranges]
            else:
                blocks.append(block)
        joined = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        return joined.astype(self.dtype).reshape(len(joined), *self.shape)

    def _numeric(self, space: Any, path: tuple[Any, ...]) -> Any:
        if "parts" in space:
            parts = [[key, self._numeric(part, (*path, key))] for key, part in space["parts"]]
            kept = [pair for pair in parts if pair[1] is not None]
            return {**space, "parts": kept} if kept else None
        if "low" not in space:
            self.dropped.append("/".join(map(str, path)))
            return None
        return space


def _leaves(space: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if "parts" not in space:
        yield path, space
    for key, part in space.get("parts", ()):
        yield from _leaves(part, (*path, key))


def _at(observation: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        observation = observation[key]
    return observation
