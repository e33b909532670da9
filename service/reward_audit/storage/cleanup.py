"""Remove objects that no row refers to.

An object's key is never used twice, and a row can only come to refer to it while it is new or
while another row does. So an old object that nothing refers to is safe to delete.
"""

import shutil
from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

import sqlalchemy as sa
import structlog

from reward_audit.storage import tables
from reward_audit.storage.backend import Backend
from reward_audit.storage.objects import StoreError

PREFIX = "files/"
log = structlog.get_logger(__name__)


def new_key() -> str:
    return PREFIX + tables.new_id()


def discard(backend: Backend, keys: Iterable[str]) -> int:
    """Delete those of `keys` that nothing refers to. What is missed, `collect` finds later."""
    deleted, remaining = 0, iter(keys)
    while batch := set(islice(remaining, 500)):
        used = sa.union(
            *(sa.select(t.key).where(t.key.in_(batch)) for t in (tables.JobFile, tables.Dataset))
        )
        try:
            with backend.session() as session:
                batch -= set(session.scalars(used))
            for key in batch:
                backend.objects.delete(key)
        except (StoreError, OSError, sa.exc.DBAPIError):
            log.warning("could not delete unused objects", exc_info=True)
        else:
            deleted += len(batch)
    return deleted


def collect(backend: Backend) -> int:
    """Delete what crashes left behind, once it is older than the grace period."""
    settings = backend.settings
    cutoff = tables.now() - timedelta(seconds=settings.orphan_grace_seconds)
    abandoned = cutoff.timestamp() - settings.long_job_seconds
    for path in settings.scratch.iterdir():
        if path.stat().st_mtime < abandoned:
            shutil.rmtree(path, ignore_errors=True)
    if folder := backend.objects.folder:
        # A local write that was cut short leaves a file that the store does not list.
        for path in folder.glob(f"{PREFIX}*#*"):
            if path.stat().st_mtime < cutoff.timestamp():
                path.unlink(missing_ok=True)
    listed = backend.objects.listed(PREFIX)
    return discard(backend, (key for key, modified in listed if modified < cutoff))
