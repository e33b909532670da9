"""Minari folders. They are read directly: Minari's loader can call `gym.make` on a file's word."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from reward_audit.core.transitions import Array
from reward_audit.inputs.trajectories import arrow, hdf5, images
from reward_audit.inputs.trajectories.naming import Source, steps_of
from reward_audit.inputs.trajectories.steps import Steps, concatenate, require_size
from reward_audit.inputs.trajectories.tables import read_parquet
from reward_audit_client.resources.uploads import ReadOptions


def recognise(path: Path) -> bool:
    return (path / "metadata.json").is_file() and (
        (path / "main_data.hdf5").is_file() or any(path.glob("*/part-*"))
    )


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    if (path / "main_data.hdf5").is_file():
        return hdf5.read(path / "main_data.hdf5", options)
    space = json.loads(json.loads((path / "metadata.json").read_bytes())["observation_space"])
    folders = sorted((int(p.name), p) for p in path.iterdir() if p.name.isdecimal())
    episodes, size = [], 0
    for _, folder in folders:
        parts = sorted(folder.glob("part-*"))
        table = pa.concat_tables(
            [read_parquet(p) if p.suffix == ".parquet" else arrow.read_ipc(p) for p in parts]
        )
        source = arrow.source_of(table)
        unpadded = {name: partial(_column, source, name) for name in source}
        episodes.append(steps_of(unpadded, options, report_unused=False))
        require_size(size := size + sum(v.nbytes for v in episodes[-1].arrays.values()))
    return "Minari arrow", _reshaped(concatenate(episodes), space)


def _column(source: Source, name: str) -> Array:
    """Observations have T + 1 rows; the other columns are padded to that with a row of zeros."""
    values = source[name]()
    if not name.startswith("observations"):
        return values[:-1]
    return images.decode(values) if images.are_jpegs(values) else values


def _reshaped(steps: Steps, space: dict[str, Any]) -> Steps:
    """Arrow holds a Box flattened."""
    if space["type"] != "Box" or steps.next_observations is None:
        return steps
    shape = (len(steps), *space["shape"])
    return replace(
        steps,
        observations=steps.observations.reshape(shape),
        next_observations=steps.next_observations.reshape(shape),
    )
