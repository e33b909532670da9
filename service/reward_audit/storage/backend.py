"""The database, the store and the queues, opened together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from reward_audit.deployment import DeploymentSettings
from reward_audit.storage import database, ownership, scratch
from reward_audit.storage.errors import SetupError, not_found
from reward_audit.storage.objects import Objects
from reward_audit.storage.queues import Queues
from reward_audit.storage.tables import Owned, Project

Row = TypeVar("Row", bound=Owned)


@dataclass(frozen=True)
class Backend:
    settings: DeploymentSettings
    engine: sa.Engine
    objects: Objects
    queues: Queues

    @cached_property
    def owner(self) -> str:
        return ownership.owner_of(self.engine, self.objects.folder)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """One transaction."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def reading(self, project: str) -> Iterator["Tenant"]:
        with self.session() as session:
            yield Tenant(self, session, project)

    @contextmanager
    def writing(self, project: str) -> Iterator["Tenant"]:
        """A transaction that holds the project's lock.

        Version numbers, idempotency keys, quotas and deletion all read before they write; taking
        turns within a project is what makes each of them safe.
        """
        with self.reading(project) as tenant:
            if self.engine.dialect.name == "sqlite":
                tenant.session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            lock = sa.select(Project).filter_by(name=project).with_for_update(key_share=True)
            tenant.session.execute(lock)
            yield tenant


@dataclass(frozen=True)
class Tenant:
    """A transaction that sees one project's rows."""

    backend: Backend
    session: Session
    project: str

    def select(self, table: type[Row], **equal: Any) -> sa.Select[Row]:
        """Make a query for this project's rows, newest first."""
        return sa.select(table).filter_by(project=self.project, **equal).order_by(table.id.desc())

    def first(self, table: type[Row], **equal: Any) -> Row | None:
        return self.session.scalar(self.select(table, **equal).limit(1))

    def get(self, table: type[Row], id: str, **equal: Any) -> Row:
        if "\0" in id or (row := self.first(table, id=id, **equal)) is None:
            raise not_found(equal.get("kind", table.noun).replace("_", " "), id)
        return row

    def page(
        self, query: sa.Select[Row], table: type[Row], cursor: str | None, limit: int
    ) -> tuple[list[Row], str | None]:
        after = query.where(table.id < cursor) if cursor else query
        rows = list(self.session.scalars(after.limit(limit + 1)))
        return rows[:limit], rows[limit - 1].id if len(rows) > limit else None

    def add(self, row: Row) -> Row:
        row.project = self.project
        self.session.add(row)
        self.session.flush()
        return row


@contextmanager
def open_backend(settings: DeploymentSettings, migrate: bool) -> Iterator[Backend]:
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        settings.scratch.mkdir(exist_ok=True, mode=0o700)
        scratch.sweep(settings)
    except OSError as error:
        raise SetupError(f"The data folder cannot be made: {error}.") from error
    engine = database.connect(settings.database)
    try:
        try:
            (database.migrate if migrate else database.require_current)(engine)
        except sa.exc.DBAPIError as error:
            raise SetupError(f"The database cannot be used: {error.orig}") from error
        queues = Queues(engine)
        try:
            yield Backend(settings, engine, Objects(settings), queues)
        finally:
            queues.close()
    finally:
        engine.dispose()
