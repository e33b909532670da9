"""Trajectories that are in memory: arrays, a DataFrame, or a Stable-Baselines3 replay buffer."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from reward_audit_client.errors import UsageError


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
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in _flattened(data, ""):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)


def _flattened(data: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, values in data.items():
        name = f"{prefix}{key}"
        if name in ("info", "infos"):
            continue
        if not isinstance(values, Mapping):
            values = _array(values, name)
        if isinstance(values, Mapping):
            yield from _flattened(values, f"{name}/")
        else:
            yield name, values


def _array(values: Any, name: str) -> Any:
    try:
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
        if array.dtype != object:
            return array
        if array.ndim and len(array) and isinstance(array[0], Mapping):
            return {key: [row[key] for row in array] for key in array[0]}
        array = np.array(array.tolist())
    except (ValueError, KeyError) as error:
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

    actions, space = steps(buffer.actions), buffer.action_space
    if hasattr(space, "low"):
        # The algorithms store continuous actions scaled to [-1, 1].
        low, high = space.low.ravel(), space.high.ravel()
        actions = low + (actions + 1) / 2 * (high - low)
    dones = steps(buffer.dones) > 0
    lanes = np.repeat(np.arange(buffer.n_envs), len(order))
    arrays = {
        "observations": steps(buffer.observations),
        "actions": actions,
        "rewards": steps(buffer.rewards),
        "dones": dones,
        "episode": lanes + np.cumsum(dones) - dones,
    }
    if buffer.handle_timeout_termination:
        arrays["timeouts"] = steps(buffer.timeouts) > 0
    if not shared:
        arrays["next_observations"] = steps(buffer.next_observations)
    return arrays
