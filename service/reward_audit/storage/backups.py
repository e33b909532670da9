"""Backups: a folder with a SQLite database and the files that it refers to.

The form is the same whatever the service runs on, so a backup also moves a laptop to a fleet.
The queues are not in it: workers queue unfinished jobs again.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from reward_audit.deployment import DeploymentSettings
from reward_audit.storage import database, files, scratch, tables
from reward_audit.storage.backend import Backend, open_backend
from reward_audit.storage.errors import SetupError
from reward_audit.storage.objects import Lost

DATABASE = "backup.sqlite"
LOST = (
    "lost.json"  # The keys that the store had lost, which a restore must not blame on the backup.
)


@dataclass(frozen=True)
class Copied:
    """`lost` names what refers to a file that the store no longer had."""

    files: int
    lost: list[str]


def save(settings: DeploymentSettings, folder: Path) -> Copied:
    if folder.exists() and any(folder.iterdir()):
        raise SetupError(f"{folder} is not empty. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    unfinished = folder / f"{DATABASE}.partial"
    with open_backend(settings, migrate=False) as backend, _sqlite(unfinished) as copy:
        with backend.engine.connect() as source, copy.begin() as target:
            # One snapshot of all tables.
            if source.dialect.name == "postgresql":
                source.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                source.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            else:
                source.exec_driver_sql("BEGIN")
            _copy_rows(source, target, {})
        stored, lost = _files(copy), []
        for key, sha256 in stored.items():
            (folder / key).parent.mkdir(exist_ok=True)
            try:
                backend.objects.fetch(key, sha256, folder / key)
            except Lost:
                lost.append(key)
        (folder / LOST).write_text(json.dumps(lost))
        copied = Copied(len(stored) - len(lost), _users(copy, lost))
    unfinished.rename(folder / DATABASE)
    return copied


def restore(settings: DeploymentSettings, folder: Path) -> Copied:
    if not (folder / DATABASE).is_file():
        raise SetupError(f"{folder} is not a finished backup: it has no {DATABASE}.")
    with (
        open_backend(settings, migrate=True) as backend,
        scratch.folder(settings) as work,
        # A copy is migrated, so that the backup stays as it is.
        _sqlite(Path(shutil.copy(folder / DATABASE, work))) as saved,
    ):
        with backend.session() as session:
            if session.scalar(sa.select(tables.Project.name).limit(1)):
                raise SetupError("The database is in use. Restore into a new, empty one.")
        lost = json.loads((folder / LOST).read_text()) if (folder / LOST).exists() else []
        keys = {
            key: _put_back(backend, folder, key, sha256)
            for key, sha256 in _files(saved).items()
            if key not in lost
        }
        with saved.connect() as source, backend.engine.begin() as target:
            _copy_rows(source, target, keys)
        return Copied(len(keys), _users(saved, lost))


def _put_back(backend: Backend, folder: Path, key: str, sha256: str) -> str:
    """Under a new key: the deployment that was backed up may still use this store."""
    if (folder / key).is_file() and (stored := files.put(backend, folder / key)).sha256 == sha256:
        return stored.key
    raise SetupError(f"The backup's file {key} is missing or damaged.")


@contextmanager
def _sqlite(path: Path) -> Iterator[sa.Engine]:
    engine = database.connect(f"sqlite:///{path.resolve()}")
    try:
        database.migrate_tables(engine)
        yield engine
    finally:
        engine.dispose()


def _copy_rows(source: sa.Connection, target: sa.Connection, keys: Mapping[str, str]) -> None:
    """`keys` are the files' new keys. Workers and the owning of files stay with the source."""

    def moved(row: sa.RowMapping) -> dict[str, object]:
        return dict(row) | ({"key": keys[row["key"]]} if row.get("key") in keys else {})

    for table in tables.Base.metadata.sorted_tables:
        if table.name not in (tables.Worker.__tablename__, tables.StoredFile.__tablename__):
            size = 1 if table.name == tables.Blob.__tablename__ else 500
            rows = source.execute(table.select().execution_options(yield_per=size))
            for some in rows.mappings().partitions():
                target.execute(table.insert(), list(map(moved, some)))


def _users(engine: sa.Engine, keys: list[str]) -> list[str]:
    wanted = set(keys)
    with engine.connect() as connection:
        datasets = connection.execute(tables.Dataset.__table__.select()).all()
        results = connection.execute(tables.JobFile.__table__.select())
        return [
            *(
                f"dataset {row.name} of project {row.project}"
                for row in datasets
                if row.key in wanted
            ),
            *(f"{row.name} of job {row.job_id}" for row in results if row.key in wanted),
        ]


def _files(engine: sa.Engine) -> dict[str, str]:
    file, dataset = tables.JobFile, tables.Dataset
    query = sa.union(
        sa.select(file.key, file.sha256), sa.select(dataset.key, dataset.content_sha256)
    )
    with engine.connect() as connection:
        return {row[0]: row[1] for row in connection.execute(query)}
