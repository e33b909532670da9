"""Backups: a folder with a SQLite database and the files that it refers to.

The form is the same whatever the service runs on, so a backup also moves a laptop to a fleet.
The queues are not in it: workers queue unfinished jobs again.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from reward_audit.settings import Settings
from reward_audit.storage import database, tables
from reward_audit.storage.backend import open_backend
from reward_audit.storage.errors import SetupError

DATABASE = "backup.sqlite"


def save(settings: Settings, folder: Path) -> int:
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
            _copy_rows(source, target)
        files = _files(copy)
        for key, sha256 in files.items():
            (folder / key).parent.mkdir(exist_ok=True)
            try:
                backend.objects.fetch(key, sha256, folder / key)
            except FileNotFoundError:
                raise SetupError(
                    f"The file {key} was deleted during the backup. Remove {folder} and try again."
                ) from None
    unfinished.rename(folder / DATABASE)
    return len(files)


def restore(settings: Settings, folder: Path) -> int:
    if not (folder / DATABASE).is_file():
        raise SetupError(f"{folder} is not a finished backup: it has no {DATABASE}.")
    with (
        open_backend(settings, migrate=True) as backend,
        TemporaryDirectory(dir=settings.scratch) as scratch,
        # A copy is migrated, so that the backup stays as it is.
        _sqlite(Path(shutil.copy(folder / DATABASE, scratch))) as saved,
    ):
        with backend.session() as session:
            if session.scalar(sa.select(tables.Project.name).limit(1)):
                raise SetupError("The database is in use. Restore into a new, empty one.")
        files = _files(saved)
        for key, sha256 in files.items():
            if (
                not (folder / key).is_file()
                or backend.objects.put(key, folder / key).sha256 != sha256
            ):
                raise SetupError(f"The backup's file {key} is missing or damaged.")
        with saved.connect() as source, backend.engine.begin() as target:
            _copy_rows(source, target)
    return len(files)


@contextmanager
def _sqlite(path: Path) -> Iterator[sa.Engine]:
    engine = database.connect(f"sqlite:///{path.resolve()}")
    try:
        database.migrate_tables(engine)
        yield engine
    finally:
        engine.dispose()


def _copy_rows(source: sa.Connection, target: sa.Connection) -> None:
    for table in tables.Base.metadata.sorted_tables:
        if table.name != tables.Worker.__tablename__:
            size = 1 if table.name == tables.Blob.__tablename__ else 500
            rows = source.execute(table.select().execution_options(yield_per=size))
            for some in rows.mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in some])


def _files(engine: sa.Engine) -> dict[str, str]:
    file, dataset = tables.JobFile, tables.Dataset
    query = sa.union(
        sa.select(file.key, file.sha256), sa.select(dataset.key, dataset.content_sha256)
    )
    with engine.connect() as connection:
        return {row[0]: row[1] for row in connection.execute(query)}
