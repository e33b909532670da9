"""Dict and tuple observations: a dataset's named columns, put where the space has them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array
from reward_audit_client import arrays


def _leaves(space: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if (inner := getattr(space, "spaces", None)) is None:
        yield name, space
        return
    for key, each in inner.items() if isinstance(inner, Mapping) else enumerate(inner):
        yield from _leaves(each, f"{name}/{key}" if name else str(key))


def labels(space: gym.Space[Any]) -> list[str]:
    """Of the flattened columns, as a dataset would name them. A place in a tuple is no name."""
    widths = {name: gym.spaces.flatdim(leaf) for name, leaf in _leaves(space)}
    owners = [(name, k) for name, width in widths.items() for k in range(width)]
    return [
        f"obs[{column}]" if name.isdecimal() else name if widths[name] == 1 else f"{name}[{k}]"
        for column, (name, k) in enumerate(owners)
    ]


def places(space: gym.Space[Any], names: Sequence[str]) -> list[list[int]] | None:
    """For each part, the columns that bear its name. None unless the names are just the parts'."""
    owners = [name.rpartition("[")[0] if name.endswith("]") else name for name in names]
    leaves = dict(_leaves(space))
    found = [[k for k, owner in enumerate(owners) if owner == name] for name in leaves]
    fitting = all(
        len(own) in (gym.spaces.flatdim(leaf), np.prod(leaf.shape))
        for own, leaf in zip(found, leaves.values(), strict=True)
    )
    return found if fitting and set(owners) == set(leaves) else None


def arranged(space: gym.Space[Any], columns: list[list[int]], values: Array) -> Array:
    """As Gymnasium flattens them: in the space's order, with discrete parts one-hot."""
    blocks = []
    for own, (_, leaf) in zip(columns, _leaves(space), strict=True):
        block = values[:, own]
        if len(own) != gym.spaces.flatdim(leaf):
            block = arrays.one_hot(block, leaf.nvec if leaf.shape else leaf.n, leaf.start)
        blocks.append(block)
    return np.hstack(blocks, dtype=np.promote_types(values.dtype, np.float32))
