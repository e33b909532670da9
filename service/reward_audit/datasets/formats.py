"""Tell what a file or folder is, by its content, and read it."""

import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from reward_audit.datasets import archives, delimited, hdf5, imitation, minari, npz, tables
from reward_audit.datasets.assembly import assemble
from reward_audit.datasets.recording import Recording
from reward_audit.datasets.steps import (
    MAX_BYTES,
    Steps,
    concatenate,
    empty,
    invalid,
    reading,
    require_size,
)
from reward_audit_client import arrays, packing
from reward_audit_client.resources.uploads import Note, ReadOptions


class Reader(Protocol):
    """A module that reads one kind of file or folder."""

    @property
    def NAME(self) -> str: ...

    @property
    def SUFFIXES(self) -> tuple[str, ...]:
        """Those of its files, where several are in a folder."""

    def recognise(self, path: Path) -> bool: ...

    def read(self, path: Path, options: ReadOptions) -> tuple[str, Steps]:
        """The format's name, and the steps."""


READERS: tuple[Reader, ...] = (npz, hdf5, minari, imitation, tables, delimited)
DATA_SUFFIXES = (".pkl", *(suffix for reader in READERS for suffix in reader.SUFFIXES))
CONVERT = "Load it yourself, and save the arrays with numpy.savez or pass them to the SDK."
KNOWN = f"Send one of these: {'; '.join(reader.NAME for reader in READERS)}."


def read_any(data: Any, options: ReadOptions | None = None) -> tuple[str, Recording, list[Note]]:
    """Read a file, a folder or data in memory, as the service would store it."""
    with TemporaryDirectory() as folder:
        if not isinstance(data, str | os.PathLike):
            arrays.save(data, Path(folder, "arrays"))
            data = Path(folder, "arrays")
        with packing.dataset_file(packing.existing(data, "dataset")) as packed:
            return read(packed, options or ReadOptions(), Path(folder, "unpacked"))


def read(path: Path, options: ReadOptions, scratch: Path) -> tuple[str, Recording, list[Note]]:
    """Read a file, a folder, or a zip of one, which is unpacked into `scratch`."""
    with reading():
        if path.is_file() and zipfile.is_zipfile(path) and not npz.recognise(path):
            archives.refuse_pickle(path, CONVERT)
            with zipfile.ZipFile(path) as archive:
                archives.check(archive, MAX_BYTES)
                wanted = [name for name in archive.namelist() if not archives.is_clutter(name)]
                archive.extractall(scratch, wanted)
            path = scratch
        name, steps = _read(path, options)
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
    return _read_files(files, options)


def _read_files(files: list[Path], options: ReadOptions) -> tuple[str, Steps]:
    parts, size = {}, 0
    for file in files:
        with reading(file.name):
            name, steps = _read(file, options)
        require_size(size := size + sum(values.nbytes for values in steps.arrays.values()))
        parts[file.name] = steps
    if len(parts) == 1:
        return name, steps
    if all(map(_is_one_episode, parts.values())):
        parts = {file: replace(steps, whole=True) for file, steps in parts.items()}
    return name, concatenate(parts)


def _is_one_episode(steps: Steps) -> bool:
    labels = [each for each in (steps.episode, steps.env) if each is not None]
    several = any((each != each[0]).any() for each in labels) or steps.flagged[:-1].any()
    return not (several or steps.stacked)


def _natural(path: Path) -> str:
    """`episode_10` comes after `episode_9`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)
