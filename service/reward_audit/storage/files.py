"""Put files in the store, and delete those that this database wrote and no longer uses.

A store may be shared, so it is never searched for strays: each key is recorded with its owner
before it is written. A key is never used twice, and a row can only come to refer to it while it is
new or while another row does. So an old file of ours that nothing refers to is safe to delete.
"""

from collections.abc import Iterable
from datetime import timedelta
from itertools import islice
from pathlib import Path

import sqlalchemy as sa
import structlog

from reward_audit.storage import scratch, tables
from reward_audit.storage.backend import Backend
from reward_audit.storage.objects import Stored, StoreError
from reward_audit.storage.tables import StoredFile

# Not `files/`, under which a deployment of schema 0001 deletes whatever it does not know.
PREFIX = "owned/"
USERS = (tables.JobFile, tables.Dataset)
UNUSED = sa.and_(*(~sa.exists().where(user.key == StoredFile.key) for user in USERS))
log = structlog.get_logger(__name__)


def put(backend: Backend, path: Path) -> Stored:
    key = PREFIX + tables.new_id()
    with backend.session() as session:
        session.add(StoredFile(key=key, owner=backend.owner))
    return backend.objects.put(key, path)


def discard(backend: Backend, keys: Iterable[str]) -> int:
    """Delete those of `keys` that are ours and unused. What is missed, `collect` finds later."""
    deleted, remaining = 0, iter(keys)
    while batch := set(islice(remaining, 500)):
        ours = sa.select(StoredFile.key).filter_by(owner=backend.owner)
        try:
            with backend.session() as session:
                spent = session.scalars(ours.where(StoredFile.key.in_(batch), UNUSED)).all()
            for key in spent:
                backend.objects.delete(key)
            with backend.session() as session:
                session.execute(sa.delete(StoredFile).where(StoredFile.key.in_(spent)))
        except (StoreError, OSError, sa.exc.DBAPIError):
            log.warning("could not delete unused objects", exc_info=True)
        else:
            deleted += len(spent)
    return deleted


def collect(backend: Backend) -> int:
    """Delete what crashes left behind, once it is older than the grace period."""
    settings = backend.settings
    cutoff = tables.now() - timedelta(seconds=settings.orphan_grace_seconds)
    scratch.sweep(settings)
    with backend.session() as session:
        old = sa.select(StoredFile.key).where(StoredFile.created_at < cutoff, UNUSED)
        keys = set(session.scalars(old.filter_by(owner=backend.owner)))
    backend.objects.delete_unfinished(keys)
    return discard(backend, keys)


def spared(backend: Backend) -> int:
    """How many files are unused, and stay because another database may be using them."""
    with backend.session() as session:
        foreign = sa.select(sa.func.count()).where(StoredFile.owner != backend.owner, UNUSED)
        return session.scalars(foreign).one()


def adopt(backend: Backend) -> int:
    """Become the owner of every file that this database knows of."""
    with backend.session() as session:
        used = sa.union(*(sa.select(user.key) for user in USERS)).subquery()
        unrecorded = sa.select(used.c.key).where(~sa.exists().where(StoredFile.key == used.c.key))
        session.add_all([StoredFile(key=key, owner="") for key in session.scalars(unrecorded)])
        foreign = sa.update(StoredFile).where(StoredFile.owner != backend.owner)
        return len(
            session.scalars(foreign.values(owner=backend.owner).returning(StoredFile.key)).all()
        )
