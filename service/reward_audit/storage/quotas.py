"""Limits on what one project may queue and store."""

import sqlalchemy as sa

from reward_audit.storage import tables
from reward_audit.storage.backend import Tenant
from reward_audit.storage.errors import Refusal


def require_queue_room(tenant: Tenant) -> None:
    limit = tenant.backend.settings.project_queued_jobs
    active = sa.select(sa.func.count()).where(
        tables.Job.project == tenant.project, tables.Job.status.in_(tables.ACTIVE)
    )
    if tenant.session.scalars(active).one() >= limit:
        raise Refusal(
            429,
            "queue_full",
            f"This project has {limit} unfinished jobs, which is its limit. Wait, or cancel some.",
            retry_after=2,
        )


def require_storage_room(tenant: Tenant, more: int = 0) -> None:
    limit = tenant.backend.settings.project_storage_bytes
    # Rows may share a stored file, which counts once.
    stored = sa.union(
        sa.select(tables.Dataset.key, tables.Dataset.size).filter_by(project=tenant.project),
        sa.select(tables.JobFile.key, tables.JobFile.size)
        .join(tables.Job)
        .where(tables.Job.project == tenant.project),
    ).subquery()
    sums = (
        sa.select(sa.func.sum(tables.Model.size)).filter_by(project=tenant.project),
        sa.select(sa.func.sum(tables.Task.size)).filter_by(project=tenant.project),
        sa.select(sa.func.sum(stored.c.size)),
    )
    used = sum(int(tenant.session.scalar(total) or 0) for total in sums)
    if used + more > limit:
        raise Refusal(
            429,
            "storage_full",
            f"This project stores {used:,} bytes, and this would pass its limit of {limit:,}. "
            "Delete datasets, models, task files or audits.",
            retry_after=3600,
        )
