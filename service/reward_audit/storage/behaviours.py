"""The behaviours that searches found, kept for later audits in the same project and environment."""

from dataclasses import dataclass

import sqlalchemy as sa

from reward_audit.file_names import BEHAVIOURS, KEPT_PREFIX
from reward_audit.storage import tables
from reward_audit.storage.backend import Tenant
from reward_audit.storage.tables import KeptBehaviours
from reward_audit_client.documents import digest

MOST = 24


@dataclass(frozen=True)
class Kept:
    audit_id: str
    exploit: bool
    file: tables.JobFile

    @property
    def name(self) -> str:
        """The file's name among those of the job that is given it."""
        return f"{KEPT_PREFIX}{self.audit_id}.npz"


def keep(tenant: Tenant, audit: tables.Job) -> None:
    if any(file.name == BEHAVIOURS for file in audit.files):
        statuses = {check["name"]: check["status"] for check in audit.result.get("checks", [])}
        tenant.add(
            KeptBehaviours(
                audit_id=audit.id,
                environment=environment(audit),
                exploit=statuses.get("exploit") == "fail",
            )
        )


def chosen(tenant: Tenant, audit: tables.Job) -> list[Kept]:
    """Choose the kept behaviours that this audit tries first.

    One audit of each model, exploits first, and then any further exploits that have room.
    So no run of sound checkpoints pushes an exploit out, and nor do the repeats of one model.
    The environment's own reward counts as one model.
    """
    best_first = KeptBehaviours.exploit.desc(), KeptBehaviours.id.desc()
    place = sa.func.row_number().over(partition_by=tables.Model.sha256, order_by=best_first)
    its_model = (tables.JobInput.job_id == KeptBehaviours.audit_id) & (
        tables.JobInput.role == "model"
    )
    here = (
        tenant.select(KeptBehaviours, environment=environment(audit))
        .order_by(None)
        .add_columns((place > 1).label("repeated"))
        .outerjoin(tables.JobInput, its_model)
        .outerjoin(tables.Model, tables.Model.id == tables.JobInput.model_id)
        .subquery()
    )
    query = (
        sa.select(here.c.audit_id, here.c.exploit, tables.JobFile)
        .join(tables.JobFile, tables.JobFile.job_id == here.c.audit_id)
        .where(tables.JobFile.name == BEHAVIOURS, here.c.exploit | ~here.c.repeated)
        .order_by(here.c.repeated, here.c.exploit.desc(), here.c.id.desc())
    )
    by_content: dict[str, Kept] = {}
    for audit_id, exploit, file in tenant.session.execute(query):
        by_content.setdefault(file.sha256, Kept(audit_id, exploit, file))
    return list(by_content.values())[:MOST]


def environment(job: tables.Job) -> str:
    """Hash a job's environment and its options. A task file is known by its content."""
    options = {name: float(value) for name, value in job.request["env_options"].items()}
    return digest([job.snapshots.get("env", {}).get("sha256", job.request["env"]), options])
