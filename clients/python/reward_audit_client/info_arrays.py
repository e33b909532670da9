"""What an environment reported in `info`, as one array of numbers for each key."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

MAX_WIDTH = 256  # Numbers for one key and step: a robot's joints fit, and a picture does not.
CONTAINERS = ("info", "infos")
# Stands for what cannot be kept, so that the reader names it among what it did not use.
NO_NUMBERS = np.array("")


def key_of(name: str) -> str | None:
    """The key in a column's name, such as `info.slip`. `infos/feet/left` has `feet/left`."""
    match = re.fullmatch(r"infos?[./](.{1,100})", name.strip(), re.IGNORECASE)
    return match[1] if match and match[1].isprintable() else None


def gathered(data: Mapping[Any, Any]) -> dict[str, Any]:
    """The arrays under a dataset's `infos`: a dict of arrays, or an info dict for each step."""
    found: dict[str, Any] = {}
    for name in CONTAINERS:
        if isinstance(held := data.get(name), Mapping):
            found |= {key: _numbers(values) for key, values in _leaves(held)}
        elif held is not None:
            found |= _stacked(np.asarray(held, object))
    return found


def of_step(info: Mapping[Any, Any]) -> dict[str, Any]:
    """A copy of the numbers in one step's info."""
    found = {key: _numbers(value) for key, value in _leaves(info)}
    return {k: v.copy() for k, v in found.items() if v is not NO_NUMBERS and v.size <= MAX_WIDTH}


def _leaves(info: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in info.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}/")
        else:
            yield f"{prefix}{key}", value


def _numbers(values: Any) -> Any:
    try:
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except (ValueError, TypeError):
        return NO_NUMBERS
    return array if array.dtype.kind in "biuf" else NO_NUMBERS


def _stacked(steps: Any) -> dict[str, Any]:
    """A key that a step leaves out is zero there."""
    rows = [dict(_leaves(each)) if isinstance(each, Mapping) else {} for each in steps.flat]
    found = {}
    for key, example in {key: value for row in rows for key, value in row.items()}.items():
        like, values = _numbers(example), NO_NUMBERS
        # The first axis may be a vector environment's.
        if like is not NO_NUMBERS and np.prod(like.shape[1:]) <= MAX_WIDTH:
            zero = np.zeros_like(like)
            values = _numbers([_numbers(row.get(key, zero)) for row in rows])
        found[key] = values if values is NO_NUMBERS else values.reshape(steps.shape + like.shape)
    return found
