"""What DBOS does not do: notice dead workers, and keep jobs' rows true to their workflows."""

from datetime import timedelta

import msgspec
import sqlalchemy as sa
import structlog
from dbos import DBOS

from reward_audit.jobs.execution import server_problem
from reward_audit.storage import files, jobs, queues, tables, workers
from reward_audit.storage.backend import Backend
from reward_audit_client.resources.common import Problem

log = structlog.get_logger(__name__)

INTERRUPTED = server_problem(
    "job_interrupted",
    "The job was interrupted too many times. The workers' logs say why; submit it again.",
)
NO_GPU = Problem(
    code="no_gpu_worker",
    detail="The job asked for CUDA, and no GPU worker is alive any more. Start one and resubmit.",
    status=409,
    title="Conflict",
)
NO_WORKER = Problem(
    code="no_environment_worker",
    detail="No worker that has the job's environment is alive any more. Start one and resubmit.",
    status=409,
    title="Conflict",
)


def recover_orphans(backend: Backend) -> None:
    # Read in this order, a worker that starts in between is not taken for dead.
    running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with backend.session() as session:
        living = workers.living_ids(session)
    if dead := sorted({w.executor_id for w in running if w.executor_id} - living):
        log.warning("taking over from dead workers", workers=dead)
        DBOS.recover_workflows(dead)


def forget_ended(backend: Backend) -> None:
    """A job's own row says how it ended, and DBOS would keep its workflow's rows for ever."""
    cutoff = tables.now() - timedelta(seconds=backend.settings.orphan_grace_seconds)
    while ended := DBOS.list_workflows(
        name=queues.WORKFLOW,
        completed_before=cutoff.isoformat(),
        limit=500,
        load_input=False,
        load_output=False,
    ):
        DBOS.delete_workflows([each.workflow_id for each in ended])


def reconcile(backend: Backend) -> None:
    """No job stays unfinished with nothing that will ever run it."""
    job = tables.Job
    active = sa.select(job.id, job.project, job.workflow_id, job.queue).where(
        job.status.in_(tables.ACTIVE)
    )
    with backend.session() as session:
        rows = session.execute(active).all()
        served = workers.serving(session) | {("cpu", None)}
    ended = backend.queues.ended([row.workflow_id for row in rows]) if rows else {}
    for row in rows:
        stranded = (queues.device_of(row.queue), queues.installed_of(row.queue)) not in served
        if row.workflow_id in ended or stranded:
            _settle(backend, row.project, row.id, row.workflow_id, ended.get(row.workflow_id))


def _lacking(job: tables.Job) -> Problem | None:
    """What a stranded job cannot do without. One that only preferred a GPU goes on."""
    if queues.device_of(job.queue) == "cpu":
        return NO_WORKER
    return NO_GPU if job.request["device"] == "cuda" else None


def _settle(backend: Backend, project: str, id: str, workflow_id: str, ended: str | None) -> None:
    """`ended` is the workflow's last status, or None if it waits for a worker that is gone."""
    spent: list[str] = []
    with backend.writing(project) as tenant:
        job = tenant.first(tables.Job, id=id, workflow_id=workflow_id)
        if job is None or job.status not in tables.ACTIVE:
            return
        if ended in ("ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"):
            problem = msgspec.convert(job.error, Problem) if job.error else INTERRUPTED
            spent = jobs.end(tenant, job, "failed", problem)
        elif ended is None and (lacking := _lacking(job)):
            patience = timedelta(seconds=backend.settings.gpu_wait_seconds)
            if tables.now() - job.created_at < patience:
                return
            spent = jobs.end(tenant, job, "failed", lacking)
        else:
            if ended is None:
                # Nothing from the GPU is kept, so that the result names the one device it ran on.
                length, installed = queues.length_of(job.queue), queues.installed_of(job.queue)
                job.queue = queues.queue_name("cpu", length, installed)
                job.result, job.fingerprint = {}, None
            job.status = "queued"
            backend.queues.enqueue(tenant.session, job)
        log.warning("job settled", job_id=id, workflow=ended, status=job.status, queue=job.queue)
    if ended is None:
        backend.queues.cancel(workflow_id)
    files.discard(backend, spent)
