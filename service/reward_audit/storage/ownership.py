"""Tell a database from its copies, which hold the same rows and may be given the same store."""

from pathlib import Path

import sqlalchemy as sa

from reward_audit.deployment import DATABASE_FILE, STORE_FOLDER
from reward_audit_client.documents import digest

# A data folder's own database and store, which are moved and copied together.
BESIDE_THE_STORE = "beside the store"
_CLUSTER_AND_DATABASE = sa.text(
    "SELECT system_identifier, oid FROM pg_control_system(), pg_database "
    "WHERE datname = current_database()"
)


def owner_of(engine: sa.Engine, store: Path | None) -> str:
    """Identify a database by where it is, which is all that a copy does not share with it.

    One that has moved is taken for a copy: it then deletes too little, never too much.
    """
    url = engine.url
    if engine.dialect.name == "postgresql":
        with engine.connect() as connection:
            cluster, database = connection.execute(_CLUSTER_AND_DATABASE).one()
        # A disk snapshot keeps both numbers, and is reached at another address.
        return digest([cluster, database, url.host or url.query.get("host"), url.port or 5432])
    path = Path(url.database or "").resolve()
    if store and (path.name, path.with_name(STORE_FOLDER)) == (DATABASE_FILE, store.resolve()):
        return BESIDE_THE_STORE
    return digest([str(path), path.stat().st_ino])
