"""Working folders. Each is locked for as long as its process lives, however that ends."""

import fcntl
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from reward_audit.deployment import DeploymentSettings

LOCK = ".lock"


@contextmanager
def folder(settings: DeploymentSettings) -> Iterator[Path]:
    with (
        TemporaryDirectory(dir=settings.scratch, ignore_cleanup_errors=True) as name,
        (new := Path(name, f"{LOCK}.new")).open("wb") as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        new.rename(Path(name, LOCK))  # Only now, so that no sweep finds it free.
        yield Path(name)


def sweep(settings: DeploymentSettings) -> None:
    """Delete the folders of processes that were killed."""
    oldest = time.time() - settings.orphan_grace_seconds - settings.long_job_seconds
    for path in settings.scratch.iterdir():
        with suppress(OSError):  # It is in use, or has just gone.
            if path.stat().st_mtime >= oldest:
                with (path / LOCK).open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(path, ignore_errors=True)
