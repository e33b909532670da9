"""A worker: the durable workflow, the queues that it listens to, and its heartbeat."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import product

import structlog
from dbos import DBOS, DBOSPortableJSONSerializer

from reward_audit.deployment import Installed
from reward_audit.envs.registry import ENVIRONMENTS
from reward_audit.jobs import upkeep
from reward_audit.jobs.execution import execute
from reward_audit.jobs.launcher import Launcher
from reward_audit.jobs.periodic import repeating
from reward_audit.storage import database, files, queues, tables, workers
from reward_audit.storage.backend import Backend
from reward_audit.storage.errors import SetupError

log = structlog.get_logger(__name__)

TRIES = 4
# Graceful restarts count toward this too, so it is generous.
RECOVERIES = 25
WAKE_SECONDS = 0.1
POLL_SECONDS = 1.0  # For a dead worker's jobs, whose rows do not say that they are queued.
COLLECT_SECONDS = 3600


def _define_workflow(backend: Backend, launcher: Launcher) -> None:
    """Keep the names and the sequence of steps as they are: queued jobs outlive releases."""

    @DBOS.step(name="execute", preemptible=True, retries_allowed=True, max_attempts=TRIES)
    async def step(job_id: str) -> None:
        await execute(backend, launcher, job_id)

    @DBOS.workflow(name=queues.WORKFLOW, max_recovery_attempts=RECOVERIES)
    async def workflow(job_id: str) -> None:
        await step(job_id)


def _listen(dbos: DBOS, slots: dict[str, int]) -> None:
    """Take from each queue up to this many jobs at a time, whatever other workers take.

    `DBOS.register_queue` stores one limit for the whole fleet. Only DBOS's in-memory queues, which
    are not public, have a limit of the process's own. They take the place of stored ones.
    """
    DBOS.listen_queues(list(slots))
    for name, count in slots.items():
        dbos._registry._register_internal_queue(
            name, worker_concurrency=count, polling_interval_sec=POLL_SECONDS
        )


def _require_installed(environments: dict[str, Installed]) -> None:
    """Without importing them: their code runs only in a job's process."""
    for name, each in environments.items():
        package = each.env.partition(":")[0].partition(".")[0]
        listed = f"REWARD_AUDIT_WORKER_ENVIRONMENTS lists {name}"
        if name in ENVIRONMENTS:
            raise SetupError(f"{listed}, which is built in. Give yours another name.")
        if each.python and not shutil.which(each.python):
            raise SetupError(f"{listed}, but there is no interpreter at {each.python}.")
        if not each.python and find_spec(package) is None:
            raise SetupError(f"{listed}, but there is no module {package}. Install it here.")


@contextmanager
def working(backend: Backend, launcher: Launcher) -> Iterator[None]:
    """Work on threads. On leaving, running jobs are handed back for any worker to go on with."""
    settings, id = backend.settings, tables.new_id()
    device = "cuda" if launcher.has_gpu and settings.worker_device != "cpu" else "cpu"
    if settings.worker_device == "cuda" and device != "cuda":
        raise SetupError("REWARD_AUDIT_WORKER_DEVICE is cuda, but torch finds no GPU that works.")
    slots = {queues.UPLOADS: 2}
    _require_installed(installed := settings.worker_environments)
    for each, env in product({"cpu", device}, [None, *installed]):
        slots[queues.queue_name(each, "quick", env)] = settings.worker_quick_jobs
        slots[queues.queue_name(each, "long", env)] = settings.worker_long_jobs

    def beat(lifetime: float = settings.heartbeat_expiry_seconds) -> None:
        with backend.session() as session:
            workers.forget_dead(session)
            workers.beat(session, id, device, lifetime, installed)

    def wake() -> None:
        """One query for all queues: DBOS's own polls would keep an idle worker busy."""
        for name in backend.queues.with_waiting_jobs() & slots.keys():
            DBOS.wake_queue(name)

    def mend() -> None:
        upkeep.recover_orphans(backend)
        upkeep.reconcile(backend)

    def tidy() -> None:
        files.collect(backend)
        upkeep.forget_ended(backend)

    dbos = DBOS(
        config={
            "name": queues.APPLICATION,
            "system_database_url": database.url_of(backend.engine),
            "application_version": queues.APPLICATION_VERSION,
            "executor_id": id,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "WARNING",
            # It has nothing to poll for, but stopping waits out its sleep.
            "notification_listener_polling_interval_sec": WAKE_SECONDS,
        }
    )
    _define_workflow(backend, launcher)
    _listen(dbos, slots)
    beat()
    try:
        with repeating(settings.heartbeat_expiry_seconds / 5, beat):
            DBOS.launch()
            with (
                repeating(WAKE_SECONDS, wake),
                repeating(1, mend),
                repeating(COLLECT_SECONDS, tidy),
            ):
                log.info("worker started", worker=id, device=device)
                yield
    finally:
        DBOS.destroy(destroy_registry=True)
        beat(0)
