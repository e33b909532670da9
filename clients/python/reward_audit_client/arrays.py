"""Trajectories that are in memory: arrays, a DataFrame, or a Stable-Baselines3 replay buffer."""

import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from reward_audit_client import info_arrays
from reward_audit_client.errors import UsageError

IN_ORDER = "parts_are_in_order"  # In an npz, this tells the reader not to sort them.


def save(data: Any, path: Path) -> None:
    """As a flat npz, with a dict observation's parts named like `observations/position`."""
    if hasattr(data, "buffer_size") and hasattr(data, "dones"):
        data = _replay_buffer(data)
    elif hasattr(data, "columns") and hasattr(data, "to_numpy"):
        if not data.columns.is_unique:
            raise UsageError("The DataFrame has two columns of one name. Rename one.")
        table = data.reset_index() if any(data.index.names) else data
        data = {name: column.to_numpy() for name, column in table.items()}
    elif not isinstance(data, Mapping):
        raise UsageError(
            "A dataset is a path, a dict of arrays, a DataFrame or a replay buffer, not a "
            f"{type(data).__name__}."
        )
    named = dict(_flattened(data, ""))
    if named.keys() - map(str, data):
        named[IN_ORDER] = True
    named |= {f"infos/{key}": values for key, values in info_arrays.gathered(data).items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in named.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)


def joined(values: Any) -> Any:
    """One array, with any parts side by side as a dataset has them."""
    arrays = [array for _, array in _flattened({"values": values}, "")]
    return np.hstack([a.reshape(len(a), -1) for a in arrays]) if len(arrays) > 1 else arrays[0]


def has_parts(space: Any) -> bool:
    """A Dict or Tuple space. A tuple of discrete values, like Blackjack's, keeps its numbers."""
    inner = getattr(space, "spaces", ())
    return isinstance(inner, Mapping) or not all(type(s).__name__ == "Discrete" for s in inner)


def parts(space: Any, values: Any) -> Any:
    """A value of a Dict or Tuple space, or a batch, as ordered parts. Any other stays as it is.

    Joined, the parts are Gymnasium's `flatten`: in the space's order, with discrete ones one-hot.
    """
    return _part(space, values) if has_parts(space) else values


def _part(space: Any, values: Any) -> Any:
    if (inner := getattr(space, "spaces", None)) is not None:
        items = inner.items() if isinstance(inner, Mapping) else enumerate(inner)
        return OrderedDict((key, _part(each, values[key])) for key, each in items)
    if not hasattr(space, "start"):
        return values
    encoded = one_hot(values, space.nvec if hasattr(space, "nvec") else space.n, space.start)
    return encoded if np.ndim(values) > len(space.shape) else encoded[0]


def one_hot(values: Any, counts: Any, start: Any) -> Any:
    """Rows of discrete values, with a block of columns for each of `counts`."""
    chosen = np.reshape(values, (-1, np.size(counts))) - np.ravel(start)
    blocks = [chosen[:, [k]] == np.arange(count) for k, count in enumerate(np.ravel(counts))]
    return np.hstack(blocks).astype(np.float32)


def _in_order(data: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """As `gymnasium.spaces.Dict` orders them: sorted, unless they come in an OrderedDict."""
    if isinstance(data, OrderedDict):
        return data
    return {key: data[key] for key in sorted(data, key=lambda key: (isinstance(key, str), key))}


def _flattened(data: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, values in data.items():
        name = f"{prefix}{key}"
        if name in info_arrays.CONTAINERS:
            continue
        if not isinstance(values, Mapping):
            values = _array(values, name)
        if isinstance(values, Mapping):
            yield from _flattened(_in_order(values), f"{name}/")
        else:
            yield name, values


def _array(values: Any, name: str) -> Any:
    try:
        first = values[0] if isinstance(values, list) and values else None
        if isinstance(first, tuple) and not all(map(np.isscalar, first)):
            return {k: [row[k] for row in values] for k in range(len(first))}
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
        if array.dtype != object:
            return array
        if array.ndim and len(array) and isinstance(array[0], Mapping):
            return OrderedDict((key, [row[key] for row in array]) for key in _in_order(array[0]))
        array = np.array(array.tolist())
    except (ValueError, LookupError) as error:
        raise UsageError(f"The rows of `{name}` do not all have one shape.") from error
    return array.astype(str) if array.dtype == object else array


def _replay_buffer(buffer: Any) -> dict[str, Any]:
    """Oldest first, and one environment's steps after another's."""
    size = buffer.size()
    order = (np.arange(size) + (buffer.pos if buffer.full else 0)) % max(size, 1)
    shared = buffer.optimize_memory_usage
    if shared and buffer.full:
        order = order[1:]  # That slot's observation was overwritten by the newest next one.

    def steps(values: Any) -> Any:
        if isinstance(values, Mapping):
            return {key: steps(each) for key, each in values.items()}
        return values[order].swapaxes(0, 1).reshape(-1, *values.shape[2:])

    def observed(values: Any) -> Any:
        return parts(buffer.observation_space, steps(values))

    actions, space = steps(buffer.actions), buffer.action_space
    if hasattr(space, "low"):
        # The algorithms store continuous actions scaled to [-1, 1].
        low, high = space.low.ravel(), space.high.ravel()
        actions = low + (actions + 1) / 2 * (high - low)
    arrays = {
        "observations": observed(buffer.observations),
        "actions": actions,
        "rewards": steps(buffer.rewards),
        "dones": steps(buffer.dones) > 0,
        "env": np.repeat(np.arange(buffer.n_envs), len(order)),
    }
    if buffer.handle_timeout_termination:
        arrays["timeouts"] = steps(buffer.timeouts) > 0
    if not shared:
        arrays["next_observations"] = observed(buffer.next_observations)
    return arrays
