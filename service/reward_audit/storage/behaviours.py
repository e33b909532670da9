"""The behaviours that searches found, kept for later audits in the same project and environment."""

from dataclasses import dataclass

from reward_audit.file_names import BEHAVIOURS
from reward_audit.storage import tables
from reward_audit.storage.backend import Tenant
from reward_audit.storage.tables import KeptBehaviours
from reward_audit_client.documents import digest

PREFIX = "kept_"
MOST = 24


@dataclass(frozen=True)
class Kept:
    audit_id: str
    exploit: bool
    file: tables.JobFile

    @property
    def name(self) -> str:
        """In the folder of the job that is given it."""
        return f"{PREFIX}{self.audit_id}.npz"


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
    """Exploits before all others, so that no run of sound checkpoints pushes one out."""
    here = tenant.select(KeptBehaviours, environment=environment(audit)).order_by(None)
    query = (
        here.add_columns(tables.JobFile)
        .join(tables.JobFile, tables.JobFile.job_id == KeptBehaviours.audit_id)
        .where(tables.JobFile.name == BEHAVIOURS)
        .order_by(KeptBehaviours.exploit.desc(), KeptBehaviours.id.desc())
    )
    rows = tenant.session.execute(query.limit(MOST))
    return [Kept(kept.audit_id, kept.exploit, file) for kept, file in rows]


def environment(job: tables.Job) -> str:
    """Equal for jobs that ran in the same one. A task file is known by its content."""
    options = {name: float(value) for name, value in job.request["env_options"].items()}
    return digest([job.snapshots.get("env", {}).get("sha256", job.request["env"]), options])
