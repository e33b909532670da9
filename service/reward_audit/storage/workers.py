"""Which workers are alive. DBOS does not notice a dead one, so each keeps a heartbeat here."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from reward_audit.storage import database, tables


def _clock(session: Session) -> datetime:
    """The database's time where it has a host of its own, since workers' clocks may differ."""
    if session.get_bind().dialect.name == "sqlite":
        return tables.now()
    return session.scalars(sa.select(sa.func.now())).one()


def beat(
    session: Session, id: str, device: str, lifetime: float, environments: Iterable[str] = ()
) -> None:
    expires = _clock(session) + timedelta(seconds=lifetime)
    insert = database.upsert(session, tables.Worker).values(
        id=id, device=device, environments=list(environments), expires_at=expires
    )
    session.execute(
        insert.on_conflict_do_update(index_elements=["id"], set_={"expires_at": expires})
    )


def alive(session: Session) -> dict[str, int]:
    """How many there are, by device."""
    counts = (
        sa.select(tables.Worker.device, sa.func.count())
        .where(tables.Worker.expires_at > _clock(session))
        .group_by(tables.Worker.device)
    )
    return {"cpu": 0, "cuda": 0} | dict(session.execute(counts).all())


def serving(session: Session) -> set[tuple[str, str | None]]:
    """What some worker can run: pairs of a device and an installed environment, or none."""
    worker = tables.Worker
    living = sa.select(worker.device, worker.environments).where(
        worker.expires_at > _clock(session)
    )
    return {
        (device, name)
        for own, installed in session.execute(living)
        for device in ("cpu", own)
        for name in (None, *(installed or []))
    }


def living_ids(session: Session) -> set[str]:
    living = sa.select(tables.Worker.id).where(tables.Worker.expires_at > _clock(session))
    return set(session.scalars(living))


def forget_dead(session: Session) -> None:
    session.execute(sa.delete(tables.Worker).where(tables.Worker.expires_at <= _clock(session)))
