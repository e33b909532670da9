"""Make one file of what a user has: a model with side files, or a folder.

Archives hold no dates and are not compressed, so the same content always has the same hash.
"""

import hashlib
import mmap
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from reward_audit_client.errors import UsageError

# An ONNX external-data entry as protobuf writes it: the key "location", then a value's length.
LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff][\x01-\x7f])")
LEFT_OUT = ("videos", "images", "__pycache__")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def name_of(path: Path) -> str:
    """What a file is stored as, unless it is given a name."""
    return "".join(c for c in path.resolve().stem if c.isprintable())[:200] or "unnamed"


def existing(path: str | os.PathLike[str], what: str) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise UsageError(f"There is no {what} at {path}.")
    return found


@contextmanager
def model_file(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name the .onnx file in it.")
    if side_files := _side_files(path):
        with archive({"model.onnx": path, **side_files}) as packed:
            yield packed
    else:
        yield path


@contextmanager
def dataset_file(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    inside = (each.relative_to(path) for each in path.rglob("*") if each.is_file())
    files = {
        each.as_posix(): path / each
        for each in inside
        if not any(part.startswith(".") or part in LEFT_OUT for part in each.parts)
    }
    if not files:
        raise UsageError(f"The folder {path} is empty.")
    with archive(files) as packed:
        yield packed


def _side_files(path: Path) -> dict[str, Path]:
    """Only from the model's own folder: a model must not make its user upload other files."""
    if path.stat().st_size == 0:
        return {}
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[:2] == b"PK":
            return {}
        names = set()
        for match in LOCATION.finditer(content):
            length = sum((byte & 0x7F) << 7 * k for k, byte in enumerate(match[1]))
            names.add(content[match.end() : match.end() + length].decode(errors="replace"))
    local = [Path(name) for name in names if name.isprintable()]
    return {
        name.as_posix(): path.parent / name
        for name in local
        if not name.is_absolute()
        and not any(part.startswith(".") for part in name.parts)
        and (path.parent / name).is_file()
    }


@contextmanager
def archive(files: Mapping[str, Path]) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        packed = Path(folder, "packed.zip")
        with zipfile.ZipFile(packed, "w") as zipped:
            for name, path in sorted(files.items()):
                entry = zipfile.ZipInfo(name)
                entry.create_system = 3  # The default differs on Windows.
                with (
                    path.open("rb") as source,
                    zipped.open(entry, "w", force_zip64=True) as target,
                ):
                    shutil.copyfileobj(source, target)
        yield packed
