"""Trajectories saved by the imitation library.

Each has T + 1 observations and one `terminal` flag, which is true at a time limit too. `infos` is
a pickle or jsonpickle, and is never read.
"""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from reward_audit.core.transitions import Array, bounds_of
from reward_audit.datasets import arrow
from reward_audit.datasets.column_names import Source
from reward_audit.datasets.steps import Steps, checked, empty, invalid, reading
from reward_audit_client.resources.uploads import ReadOptions

NAME = "an imitation folder"
SUFFIXES = ()


def recognise(path: Path) -> bool:
    return (path / "state.json").is_file() and any(path.glob("*.arrow"))


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    with reading("state.json"):
        listed = json.loads((path / "state.json").read_bytes())["_data_files"]
        names = [Path(entry["filename"]).name for entry in listed]
    table = pa.concat_tables([_shard(path / name) for name in names])
    if table.num_rows == 0:
        raise empty()

    def joined(name: str) -> Array:
        return arrow.to_numpy(table[name].combine_chunks().flatten(), name)

    lengths = _lengths(table, "acts")
    rewards = joined("rews") if "rews" in table.column_names else None
    terminal = arrow.to_numpy(table["terminal"], "terminal")
    return "imitation arrow", _steps(joined("obs"), joined("acts"), rewards, lengths, terminal)


def _lengths(table: pa.Table, name: str) -> Array:
    return np.asarray(table[name].combine_chunks().value_lengths().to_numpy())


def _shard(path: Path) -> pa.Table:
    with reading(path.name):
        table = arrow.read_ipc(path)
        actions = _lengths(table, "acts")
        for name, more in (("obs", 1), ("rews", 0)):
            held = _lengths(table, name) if name in table.column_names else actions
            if len(odd := np.flatnonzero(held != actions + more)):
                raise invalid(
                    f"Trajectory {odd[0]} has {actions[odd[0]]} actions and {held[odd[0]]} "
                    f"`{name}`, where it needs {actions[odd[0]] + more}. Mend or remove it."
                )
        return table


def from_arrays(source: Source) -> Steps:
    actions = source["acts"]()
    lengths = np.diff(source["indices"](), prepend=0, append=len(actions))
    rewards = source["rews"]() if "rews" in source else None
    return _steps(source["obs"](), actions, rewards, lengths, source["terminal"]())


def _steps(
    path: Array, actions: Array, rewards: Array | None, lengths: Array, terminal: Array
) -> Steps:
    if (
        len(path) != len(actions) + len(lengths)
        or len(terminal) != len(lengths)
        or min(lengths) < 1
    ):
        raise invalid(
            f"{len(lengths)} trajectories of {len(actions):,} actions in all need one more "
            f"observation each; the file has {len(path):,} observations."
        )
    episode = np.repeat(np.arange(len(lengths)), lengths)
    at = np.arange(len(actions)) + episode
    dones = np.zeros(len(actions), bool)
    dones[bounds_of(lengths)[1:] - 1] = terminal
    steps = Steps(
        path[at], actions, path[at + 1], rewards, dones=dones, episode=episode, whole=True
    )
    return checked(steps)
