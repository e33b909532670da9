"""Minari folders. They are read directly: Minari's loader can call `gym.make` on a file's word."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reward_audit.core.transitions import Array
from reward_audit.datasets import arrow, hdf5, images
from reward_audit.datasets.column_names import Source, in_dict_order, steps_of
from reward_audit.datasets.steps import Steps, concatenate, invalid, reading, require_size
from reward_audit.datasets.tables import read_parquet
from reward_audit_client.arrays import one_hot
from reward_audit_client.resources.uploads import ReadOptions

NAME = "a Minari folder"
SUFFIXES = ()
Space = dict[str, Any]


def recognise(path: Path) -> bool:
    return (path / "metadata.json").is_file() and (
        (path / "main_data.hdf5").is_file() or any(path.glob("*/part-*"))
    )


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    with reading("metadata.json"):
        metadata = json.loads((path / "metadata.json").read_bytes())
        spaces = {
            f"{name}s": json.loads(metadata[f"{name}_space"])
            for name in ("observation", "action")
            if f"{name}_space" in metadata
        }
    if (path / "main_data.hdf5").is_file():
        with reading("main_data.hdf5"):
            return hdf5.read(path / "main_data.hdf5", options, partial(_arranged, spaces))
    episodes, size = {}, 0
    for number, folder in sorted((int(p.name), p) for p in path.iterdir() if p.name.isdecimal()):
        source = _episode(folder)
        with reading(name := f"episode {number}"):
            steps = steps_of(_arranged(spaces, source), options, report_unused=False)
            _require_stated_length(folder / "metadata.json", len(steps))
        require_size(size := size + sum(values.nbytes for values in steps.arrays.values()))
        episodes[name] = replace(steps, whole=True)
    return "Minari arrow", concatenate(episodes)


def _episode(folder: Path) -> Source:
    tables = []
    for part in sorted(folder.glob("part-*")) or [folder / "part-0.arrow"]:
        with reading(f"{folder.name}/{part.name}"):
            tables.append(read_parquet(part) if part.suffix == ".parquet" else arrow.read_ipc(part))
    source = arrow.source_of(pa.concat_tables(tables))
    return {name: partial(_unpadded, source, name) for name in source}


def _require_stated_length(path: Path, count: int) -> None:
    stated = json.loads(path.read_bytes()).get("total_steps", count) if path.is_file() else count
    if stated != count:
        raise invalid(f"It has {count:,} steps, and its metadata says {stated}. Mend or remove it.")


def _unpadded(source: Source, name: str) -> Array:
    """Observations and infos have T + 1 rows; the others are padded to that with a row of zeros."""
    values = source[name]()
    if not name.startswith(("observations", "infos")):
        return values[:-1]
    return images.decode(values) if images.are_jpegs(values) else values


def _arranged(spaces: dict[str, Space], source: Source) -> Source:
    """Observations and actions as Gymnasium's `flatten` lays out the spaces that were recorded."""
    rest = {name.replace("/_index_", "/"): load for name, load in in_dict_order(source).items()}
    leaves = {
        name: partial(_leaf, rest[name], leaf, is_part=name != top and not _counts(space))
        for top, space in spaces.items()
        for name, leaf in _leaves(top, space)
        if name in rest
    }
    return leaves | {name: load for name, load in rest.items() if name not in leaves}


def _counts(space: Space) -> bool:
    """A tuple of discrete values, like Blackjack's, keeps its numbers."""
    return space["type"] == "Tuple" and all(p["type"] == "Discrete" for p in space["subspaces"])


def _leaves(name: str, space: Space) -> Iterator[tuple[str, Space]]:
    if (parts := space.get("subspaces")) is None:
        yield name, space
        return
    for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        yield from _leaves(f"{name}/{key}", part)


def _leaf(load: Callable[[], Array], space: Space, is_part: bool) -> Array:
    values = load()
    if space["type"] == "Box":
        return values.reshape(len(values), *space["shape"])  # Arrow holds it flattened.
    if is_part and space["type"] in ("Discrete", "MultiDiscrete"):
        counts = space["n"] if "n" in space else space["nvec"]
        require_size(len(values) * int(np.sum(counts)))
        return np.asarray(one_hot(values, counts, space.get("start", 0)))
    return values
