"""HDF5: D4RL's flat arrays, robomimic's demonstrations, and Minari's episode groups."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.datasets import images, recorded_info
from reward_audit.datasets.column_names import Source, in_dict_order, steps_of
from reward_audit.datasets.steps import Steps, concatenate, reading, require_size
from reward_audit_client.resources.uploads import Note, ReadOptions

NAME = "D4RL or robomimic HDF5"
SUFFIXES = (".hdf5", ".h5")
MAX_DEPTH = 16
Arrays = dict[str, Callable[[], Array]]


def recognise(path: Path) -> bool:
    return path.is_file() and bool(h5py.is_hdf5(path))


def read(
    path: Path, options: ReadOptions, arranged: Callable[[Source], Source] = in_dict_order
) -> tuple[str, Steps]:
    """Read an HDF5 file. `arranged` orders the parts of an episode's observations and actions."""

    def episodes(groups: dict[str, Arrays], report_unused: bool) -> Steps:
        parts = {}
        for name, group in groups.items():
            with reading(name):
                parts[name] = replace(steps_of(arranged(group), options, report_unused), whole=True)
        return concatenate(parts)

    with h5py.File(path, "r") as file:
        arrays = _arrays(file)
        if demos := _groups(arrays, r"(data/demo_(\d+))/(.+)"):
            demos, note = _robomimic(file, demos, options)
            steps = episodes(demos, report_unused=True)
            return "robomimic hdf5", replace(steps, notes=[*steps.notes, note])
        if groups := _groups(arrays, r"(episode_(\d+))/(.+)"):
            return "Minari hdf5", episodes(groups, report_unused=False)
        return "D4RL hdf5", steps_of(in_dict_order(arrays), options)


def _arrays(file: Any) -> Arrays:
    """Every dataset in the file by its path, once it is known that all of them are in the file."""
    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    arrays: Arrays = {}
    read = 0

    def load(dataset: Any) -> Array:
        nonlocal read
        if re.search("/infos?/", dataset.name):  # Unread, its pictures count toward no limit.
            recorded_info.require_narrow(dataset.shape[1:])
        require_size(read := read + dataset.nbytes)
        values = np.asarray(dataset[()])
        if images.are_jpegs(values):
            values = images.decode(values)
            require_size(read := read + values.nbytes)
        return values

    for name, link in links:
        # A soft link is skipped unresolved: its target is listed itself, or is not in this file.
        item: Any = file[name] if isinstance(link, h5py.HardLink) else None
        dataset = isinstance(item, h5py.Dataset)
        if isinstance(link, h5py.ExternalLink) or (dataset and (item.external or item.is_virtual)):
            raise InputError(
                "unsafe_file",
                f"`{name}` is an external link, or keeps its data in another file. Copy the data "
                "into one HDF5 file, for example with `h5repack --merge`.",
            )
        if name.count("/") >= MAX_DEPTH:
            raise InputError("limit_exceeded", f"HDF5 groups may be nested {MAX_DEPTH} deep.")
        if dataset:
            arrays[name] = partial(load, item)
    return arrays


def _groups(arrays: Arrays, pattern: str) -> dict[str, Arrays]:
    """The numbered groups' arrays, in the order of their numbers."""
    groups: dict[tuple[int, str], Arrays] = {}
    for name, load in arrays.items():
        if match := re.fullmatch(pattern, name):
            groups.setdefault((int(match[2]), match[1]), {})[match[3]] = load
    return {key[1]: groups[key] for key in sorted(groups)}


def _robomimic(
    file: Any, demos: dict[str, Arrays], options: ReadOptions
) -> tuple[dict[str, Arrays], Note]:
    """`states` is the simulator's, not an observation. `dones` may mark success mid-episode."""
    left_out = {"states", "dones"}
    if not options.columns:
        demo, first = next(iter(demos.items()))
        left_out |= {name for name in first if images.are_pictures(file[demo][name])}
    wanted = {
        name: {k: v for k, v in demo.items() if k not in left_out} for name, demo in demos.items()
    }
    return wanted, Note("dropped", len(left_out), f"Not used: {', '.join(sorted(left_out))}.")
