"""The numbers in a step's `info`, under flat keys."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np

from .tensors import Array, to_numpy

MOST_NUMBERS = 64  # Under one key, for one lane. More is a picture or the simulator's state.
SCALARS = float, int, np.floating, np.integer, np.bool_


def of_one(info: Mapping[Any, Any], patterns: tuple[str, ...]) -> dict[str, Any]:
    """One environment's `info`, as numbers and arrays."""
    found: dict[str, Any] = {}
    for key, value, _ in _asked(info, patterns):
        if isinstance(value, SCALARS):
            found[key] = value
        elif (values := _numbers(value)) is not None and values.size <= MOST_NUMBERS:
            found[key] = values
    return found


def of_lanes(info: Mapping[Any, Any], patterns: tuple[str, ...], lanes: int) -> dict[str, Array]:
    """A vector environment's `info`, as (lanes, ...). What is not given by lane is dropped."""
    found = {}
    for key, value, mask in _asked(info, patterns):
        values = _numbers(value)
        if values is not None and values.shape[:1] == (lanes,) and values[0].size <= MOST_NUMBERS:
            if mask is not None:
                values[~to_numpy(mask).astype(bool)] = 0
            found[key] = values
    return found


def stacked(infos: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """A row for each. A key that one leaves out is zero there."""
    found: dict[str, Array] = {}
    for row, info in enumerate(infos):
        for key, value in info.items():
            if key not in found:
                found[key] = np.zeros((len(infos), *np.shape(value)))
            found[key][row] = value
    return found


def packed(info: Mapping[str, Array], rows: int) -> tuple[dict[str, Any], Array]:
    """Each key's shape, and all their numbers side by side: one array is far cheaper to send."""
    blocks = [values.reshape(rows, -1) for values in info.values()]
    shapes = {key: values.shape[1:] for key, values in info.items()}
    return shapes, np.concatenate(blocks, axis=1) if blocks else np.zeros((rows, 0))


def unpacked(shapes: Mapping[str, Sequence[int]], numbers: Array) -> dict[str, Array]:
    found, start = {}, 0
    for key, shape in shapes.items():
        stop = start + math.prod(shape)
        found[key] = numbers[:, start:stop].reshape(len(numbers), *shape)
        start = stop
    return found


def replaced(info: dict[str, Array], rows: Array, by: Mapping[str, Array]) -> dict[str, Array]:
    """`info` with these rows taken from `by`."""
    found = {key: np.zeros_like(values) for key, values in by.items()}
    found.update(info)
    for key, values in found.items():
        values[rows] = by[key][rows] if key in by else 0
    return found


def _asked(
    info: Mapping[Any, Any], patterns: tuple[str, ...], prefix: str = ""
) -> Iterator[tuple[str, Any, Any]]:
    """Each key that matches, its value, and the mask of the lanes that gave it, if it has one."""
    for name, value in info.items() if patterns else ():
        key = f"{prefix}{name}"
        if not isinstance(value, SCALARS) and isinstance(value, Mapping):
            yield from _asked(value, patterns, f"{key}/")
        elif _matches(key, patterns) and not (str(name)[:1] == "_" and name[1:] in info):
            yield key, value, info.get(f"_{name}")


@lru_cache(maxsize=4096)
def _matches(key: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(key, pattern) for pattern in patterns)


def _numbers(value: Any) -> Array | None:
    try:
        values = to_numpy(value)
    except (TypeError, ValueError):  # Such as a ragged list.
        return None
    # Gymnasium gathers `np.bool_`s of several lanes as objects, with None for those left out.
    if values.dtype == object and values.ndim == 1:
        known = [0 if each is None else each for each in values]
        if all(isinstance(each, SCALARS) for each in known):
            values = np.array(known)
    return values.astype(float) if values.dtype.kind in "biuf" else None
