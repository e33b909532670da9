"""Connecting to the database, and bringing its schema up to date."""

from importlib.resources import files
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dbos import DBOS
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from reward_audit.storage.errors import SetupError
from reward_audit.storage.tables import Base

MIGRATION_LOCK = 0x52_41_4D_49
POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    # A process that is paused in a transaction must not hold its locks for ever.
    "options": "-cidle_in_transaction_session_timeout=15s",
}


def connect(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url.replace("postgres://", "postgresql://", 1))
        backend = parsed.get_backend_name()
    except (sa.exc.ArgumentError, ValueError):
        backend = None
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 30}
    if backend == "postgresql":
        # In the URL, so that DBOS's connections have them too.
        query = POSTGRES_DEFAULTS | dict(parsed.query)
        parsed = parsed.set(drivername="postgresql+psycopg", query=query)
        return sa.create_engine(parsed, pool_pre_ping=True, **options)
    if backend != "sqlite":
        raise SetupError(
            "REWARD_AUDIT_DATABASE_URL must look like postgresql://user:password@host/database or "
            "sqlite:///path."
        )
    engine = sa.create_engine(
        parsed, connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"}, **options
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys=ON")

    return engine


def url_of(engine: sa.Engine) -> str:
    return engine.url.render_as_string(hide_password=False)


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    location = str(files("reward_audit.migrations").joinpath("env.py")).removesuffix("env.py")
    config.set_main_option("script_location", location.replace("%", "%%"))
    return config


def migrate(engine: sa.Engine) -> None:
    migrate_tables(engine)
    DBOS.migrate(url_of(engine))


def migrate_tables(engine: sa.Engine) -> None:
    """Bring the schema up to date, in one transaction and one process at a time."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        if not _is_current(connection):
            command.upgrade(alembic_config(connection), "head")
        connection.commit()


def require_current(engine: sa.Engine) -> None:
    with engine.connect() as connection:
        if not _is_current(connection):
            raise SetupError(
                "The database is empty, or its schema is older than this release's. Back it up, "
                "then run `reward-audit admin migrate`."
            )


def _is_current(connection: sa.Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config())
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in {s.revision for s in scripts.walk_revisions()}:
        raise SetupError(
            f"The database has schema {found!r}, which this release does not know: a newer one "
            "wrote it. Upgrade Reward Audit, or restore a backup from before that upgrade."
        )
    return found == scripts.get_current_head()


def upsert(session: Session, table: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """An insert that can say what to do on a conflict."""
    on_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(table) if on_sqlite else postgresql.insert(table)
