"""Tell what a file or folder is, by its content, and read it."""

import errno
import re
import zipfile
from pathlib import Path
from typing import Protocol

from reward_audit.core.errors import InputError
from reward_audit.inputs import archives
from reward_audit.inputs.trajectories import delimited, hdf5, imitation, minari, npz, tables
from reward_audit.inputs.trajectories.assembly import assemble
from reward_audit.inputs.trajectories.recording import Recording
from reward_audit.inputs.trajectories.steps import (
    MAX_BYTES,
    Steps,
    concatenate,
    empty,
    invalid,
    require_size,
)
from reward_audit_client.resources.uploads import Note, ReadOptions


class Reader(Protocol):
    def recognise(self, path: Path) -> bool: ...

    def read(self, path: Path, options: ReadOptions) -> tuple[str, Steps]:
        """The format's name, and the steps."""


READERS: tuple[Reader, ...] = (npz, hdf5, minari, imitation, tables, delimited)
DATA_SUFFIXES = (".npz", ".hdf5", ".h5", ".parquet", ".csv", ".tsv", ".pkl")
CONVERT = "Load it yourself, and save the arrays with numpy.savez or pass them to the SDK."
KNOWN = (
    "Send a flat npz, D4RL or robomimic HDF5, a Minari, imitation or LeRobot folder, a parquet "
    "table, or a CSV table in UTF-8."
)


def read(path: Path, options: ReadOptions, scratch: Path) -> tuple[str, Recording, list[Note]]:
    """`path` is a file, a folder or a zip of one, which is unpacked into `scratch`."""
    try:
        if path.is_file() and zipfile.is_zipfile(path) and not npz.recognise(path):
            archives.refuse_pickle(path, CONVERT)
            with zipfile.ZipFile(path) as archive:
                archives.check(archive, MAX_BYTES)
                wanted = [name for name in archive.namelist() if not archives.is_clutter(name)]
                archive.extractall(scratch, wanted)
            path = scratch
        name, steps = _read(path, options)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        # Each format's library has its own errors for a damaged file.
        reason = " ".join(str(error).replace(str(scratch.parent), "").split())[:200]
        raise invalid(
            f"The file is damaged or cut short ({type(error).__name__}: {reason}). Save it again."
        ) from error
    return name, *assemble(steps, options)


def _read(path: Path, options: ReadOptions) -> tuple[str, Steps]:
    if path.is_file():
        archives.refuse_pickle(path, CONVERT)
        with path.open("rb") as file:
            if file.read(4) == b"PK\x03\x04" and not npz.recognise(path):
                raise invalid("The npz or zip archive is cut short or damaged. Save it again.")
    for reader in READERS:
        if reader.recognise(path):
            return reader.read(path, options)
    if path.is_file():
        raise invalid(f"The file is in no format that is known here. {KNOWN}")
    if not path.exists():
        raise empty()
    files = sorted((p for p in path.iterdir() if p.suffix.lower() in DATA_SUFFIXES), key=_natural)
    folders = [p for p in path.iterdir() if p.is_dir()]
    if not files and len(folders) == 1:
        return _read(folders[0], options)
    if not files:
        raise invalid(f"The folder holds no dataset, or several. {KNOWN}")
    parts, size = [], 0
    for each in files:
        name, steps = _read(each, options)
        require_size(size := size + sum(values.nbytes for values in steps.arrays.values()))
        parts.append(steps)
    return name, concatenate(parts) if len(parts) > 1 else parts[0]


def _natural(path: Path) -> str:
    """`episode_10` comes after `episode_9`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)
