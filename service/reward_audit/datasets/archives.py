"""Zip archives, which is how a folder, or a model with side files, is uploaded."""

import zipfile
from pathlib import Path, PurePosixPath

from reward_audit.core.errors import InputError

MAX_MEMBERS = 200_000
MAX_DEPTH = 16


def check(archive: zipfile.ZipFile, max_bytes: int) -> None:
    """Refuse from the directory alone. `zipfile` never reads past a member's stated size."""
    members = archive.infolist()
    size = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS or size > max_bytes:
        raise InputError(
            "limit_exceeded",
            f"The archive unpacks to {len(members):,} files and {size:,} bytes; the limits are "
            f"{MAX_MEMBERS:,} and {max_bytes:,}. Send less at a time.",
        )
    for member in members:
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or len(path.parts) > MAX_DEPTH:
            raise InputError(
                "unsafe_file",
                f"The archive's path {member.filename!r} leaves its folder or is over {MAX_DEPTH} "
                "levels deep. Pack it again with relative paths.",
            )


def is_clutter(name: str) -> bool:
    """What macOS and editors leave beside real files."""
    return any(part.startswith((".", "__MACOSX")) for part in Path(name).parts)


def refuse_pickle(path: Path, advice: str) -> None:
    """Nothing uploaded is ever unpickled, since loading a pickle runs its code."""
    with path.open("rb") as file:
        head = file.read(2)
    pickled = head[:1] == b"\x80" and head[1:] in (b"\x02", b"\x03", b"\x04", b"\x05")
    if not pickled and head == b"PK" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            # What torch.save and Stable-Baselines3 write.
            pickled = any(n.endswith(("/data.pkl", "policy.pth")) for n in archive.namelist())
    if pickled:
        raise InputError(
            "pickle_refused",
            f"The file is a pickle, which is never loaded here because it can run code. {advice}",
        )
