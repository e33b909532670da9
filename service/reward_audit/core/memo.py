"""Fits that depend only on the data, kept for the next checkpoint of a model.

Each is known by a hash of all that went into it, so a kept one is just what the work would give.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from reward_audit.core.transitions import Array

MOST = 16
_kept: dict[str, list[Array]] = {}  # The one used last comes last.


def key(*inputs: object) -> str:
    digest = hashlib.sha256()
    for each in map(np.ascontiguousarray, inputs):
        digest.update(f"{each.dtype}{each.shape}".encode())
        digest.update(each.view(np.uint8).data)
    return digest.hexdigest()


def recall(name: str) -> list[Array] | None:
    if (arrays := _kept.pop(name, None)) is not None:
        _kept[name] = arrays
    return arrays


def keep(name: str, arrays: list[Array]) -> list[Array]:
    _kept[name] = arrays
    for old in list(_kept)[:-MOST]:
        _kept.pop(old, None)
    return arrays


def once(work: Callable[[], list[Array]], *inputs: object) -> list[Array]:
    name = key(*inputs)
    return recall(name) or keep(name, work())


def names() -> set[str]:
    return set(_kept)


def forget() -> None:
    _kept.clear()


def save(path: Path) -> None:
    flat = {f"{name} {i}": each for name, arrays in _kept.items() for i, each in enumerate(arrays)}
    np.savez(path, allow_pickle=False, **flat)


def load(path: Path) -> None:
    found = defaultdict(list)
    with np.load(path, allow_pickle=False) as file:
        for name, values in file.items():
            found[name.split()[0]].append(values)
    _kept.update(found)
