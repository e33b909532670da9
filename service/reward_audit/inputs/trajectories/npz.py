"""NumPy archives: flat arrays, imitation's older format, and stable-baselines' expert files."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.inputs import archives
from reward_audit.inputs.trajectories import imitation
from reward_audit.inputs.trajectories.naming import Source, steps_of
from reward_audit.inputs.trajectories.steps import MAX_BYTES, Steps
from reward_audit_client.resources.uploads import ReadOptions


def recognise(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        return all(name.endswith(".npy") for name in archive.namelist())


def read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    with zipfile.ZipFile(path) as archive:
        archives.check(archive, MAX_BYTES)
    with np.load(path, allow_pickle=False) as file:
        source = {name: partial(_array, file, name) for name in file}
        if {"obs", "acts", "indices", "terminal"} <= source.keys():
            return "imitation npz", imitation.from_arrays(source)
        if "episode_starts" in source:
            return "stable-baselines npz", _stable_baselines(source, options)
        if "reward_audit_format" in source:
            return "Reward Audit npz", _our_own(source, options)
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
    """A start follows each end that the environment reported; the file ends on one too."""
    kept = {k: v for k, v in source.items() if k not in ("episode_starts", "episode_returns")}
    return replace(steps_of(kept, options), dones=np.roll(source["episode_starts"](), -1))


def _our_own(source: Source, options: ReadOptions) -> Steps:
    """A downloaded dataset. It says how episodes ended where flags cannot."""
    steps = steps_of(source, options, report_unused=False)
    names = [f"names_of_{field}" for field in ("observations", "actions")]
    observations, actions = (source[k]().tolist() if k in source else None for k in names)
    steps = replace(steps, observation_names=observations, action_names=actions)
    bounds, endings = source["episode_bounds"](), source["episode_endings"]()
    episode = np.repeat(np.arange(len(endings)), np.diff(bounds))
    return replace(steps, episode=episode, endings=endings[episode])
