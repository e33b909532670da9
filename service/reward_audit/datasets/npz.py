"""NumPy archives: flat arrays, imitation's older format, and stable-baselines' expert files."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.datasets import archives, imitation, stored
from reward_audit.datasets.column_names import Source, in_dict_order, steps_of
from reward_audit.datasets.steps import MAX_BYTES, Steps, checked
from reward_audit_client.arrays import IN_ORDER
from reward_audit_client.resources.uploads import ReadOptions

NAME = "a flat npz"
SUFFIXES = (".npz",)


def recognise(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    with zipfile.ZipFile(path) as archive:
        archives.check(archive, MAX_BYTES)
    with np.load(path, allow_pickle=False) as file:
        source: Source = {name: partial(_array, file, name) for name in file if name != IN_ORDER}
        source = source if IN_ORDER in file else in_dict_order(source)
        if {"obs", "acts", "indices", "terminal"} <= source.keys():
            return "imitation npz", imitation.from_arrays(source)
        if "episode_starts" in source:
            return "stable-baselines npz", _stable_baselines(source, options)
        if "reward_audit_format" in source:
            return "Reward Audit npz", stored.steps_of(
                {name: load() for name, load in source.items()}
            )
        return "flat npz", steps_of(source, options)


def _array(file: np.lib.npyio.NpzFile, name: str) -> Array:
    try:
        return np.asarray(file[name])
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise InputError(
            "pickle_refused",
            f"The array `{name}` holds Python objects, which are pickled and never loaded here. "
            "Save it as one numeric array with a row per transition; for dict observations, one "
            "array per key, named like `observations/position`.",
        ) from error


def _stable_baselines(source: Source, options: ReadOptions) -> Steps:
    """A start follows each end that the environment reported. The last end shows in its return."""
    kept = {k: v for k, v in source.items() if k not in ("episode_starts", "episode_returns")}
    steps, starts = steps_of(kept, options), source["episode_starts"]()
    if steps.stacked:
        return checked(replace(steps, dones=np.append(starts[1:], np.zeros_like(starts[:1]))))
    whole = False
    if "episode_returns" in source and steps.rewards is not None and starts.any():
        returns, begun = source["episode_returns"]().ravel(), np.flatnonzero(starts)
        paid = steps.rewards[begun[-1] :].sum()
        whole = len(returns) == len(begun) and bool(np.isclose(returns[-1], paid, rtol=1e-4))
    return checked(replace(steps, dones=np.append(starts[1:], whole), whole=whole))
