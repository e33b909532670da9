"""Trajectories saved by the imitation library.

Each has T + 1 observations and one `terminal` flag, which is true at a time limit too. `infos` is
a pickle or jsonpickle, and is never read.
"""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa

from reward_audit.core.transitions import Array, bounds_of
from reward_audit.inputs.trajectories import arrow
from reward_audit.inputs.trajectories.naming import Source
from reward_audit.inputs.trajectories.steps import Steps, empty, invalid
from reward_audit_client.resources.uploads import ReadOptions


def recognise(path: Path) -> bool:
    return (path / "state.json").is_file() and any(path.glob("*.arrow"))


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    listed = json.loads((path / "state.json").read_bytes())["_data_files"]
    shards = [path / Path(entry["filename"]).name for entry in listed]
    table = pa.concat_tables([arrow.read_ipc(shard) for shard in shards])
    if table.num_rows == 0:
        raise empty()

    def joined(name: str) -> Array:
        return arrow.to_numpy(table[name].combine_chunks().flatten(), name)

    lengths = table["acts"].combine_chunks().value_lengths().to_numpy()
    rewards = joined("rews") if "rews" in table.column_names else None
    terminal = arrow.to_numpy(table["terminal"], "terminal")
    return "imitation arrow", _steps(joined("obs"), joined("acts"), rewards, lengths, terminal)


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
    return Steps(path[at], actions, path[at + 1], rewards, dones=dones, episode=episode)
