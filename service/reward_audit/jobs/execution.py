"""One try at a job: fetch its inputs, run it in the launcher, store what it sends."""

import asyncio
from contextlib import aclosing, suppress
from pathlib import Path

import msgspec
import sqlalchemy as sa
import structlog

from reward_audit.jobs.launcher import Launcher
from reward_audit.jobs.work_order import Advanced, Ended, OrderedInput, Saved, WorkOrder
from reward_audit.storage import queues, scratch
from reward_audit.storage.attempts import Attempt, Superseded
from reward_audit.storage.backend import Backend
from reward_audit.storage.objects import Lost, StoreError
from reward_audit_client.resources.common import Problem

log = structlog.get_logger(__name__)


def server_problem(code: str, detail: str) -> Problem:
    return Problem(code=code, detail=detail, status=500, title="Internal Server Error")


CRASHED = server_problem(
    "job_crashed",
    "The job's process died on every try. A model that crashes onnxruntime, or a host short of "
    "memory, does this.",
)
STORAGE_FAILED = server_problem(
    "storage_failed",
    "The worker could not read or write the job's files. Check the object store and the worker's "
    "disk, then submit the job again.",
)
FILE_LOST = server_problem(
    "file_lost",
    "A file that the job needs is gone from the store, or damaged. Upload the dataset again, which "
    "restores it, then submit the job again.",
)


class Crashed(Exception):
    """The job's process ended without a word."""


async def execute(backend: Backend, launcher: Launcher, job_id: str) -> None:
    """Raises where another try might succeed."""
    try:
        await _try(backend, launcher, job_id)
    except sa.exc.OperationalError:
        # Or one outage of the database would use up every try within seconds.
        while not await asyncio.to_thread(_is_reachable, backend):
            await asyncio.sleep(1)
        raise


def _is_reachable(backend: Backend) -> bool:
    with suppress(sa.exc.OperationalError), backend.engine.connect():
        return True
    return False


async def _try(backend: Backend, launcher: Launcher, job_id: str) -> None:
    with structlog.contextvars.bound_contextvars(job_id=job_id), suppress(Superseded):
        attempt = await asyncio.to_thread(Attempt.begin, backend, job_id)
        log.info("job started", kind=attempt.job.kind, attempt=attempt.job.attempt)
        try:
            problem = await _run_in_time(attempt, launcher)
            if problem is None:
                await asyncio.to_thread(attempt.succeed)
            else:
                await asyncio.to_thread(attempt.fail, problem)
        except (Crashed, OSError, StoreError) as error:
            log.warning("job try failed", error=repr(error))
            cause = CRASHED if isinstance(error, Crashed) else STORAGE_FAILED
            await asyncio.to_thread(attempt.note_failure, cause)
            raise
        log.info("job ended", error=problem and problem.code)


async def _run_in_time(attempt: Attempt, launcher: Launcher) -> Problem | None:
    settings = attempt.backend.settings
    length = queues.length_of(attempt.job.queue)
    seconds = settings.long_job_seconds if length == "long" else settings.quick_job_seconds
    with scratch.folder(settings) as folder:
        try:
            await asyncio.to_thread(attempt.fetch_inputs, folder)
        except Lost as error:
            log.error("a stored file is lost", error=str(error))
            return FILE_LOST
        try:
            async with asyncio.timeout(seconds):
                return await _run(attempt, launcher, folder)
        except TimeoutError:
            return Problem(
                code="timeout",
                detail=f"The job was stopped at its limit of {seconds:g} s. Check that the model "
                f"does not loop, use less data or raise REWARD_AUDIT_{length.upper()}_JOB_SECONDS.",
            )


async def _run(attempt: Attempt, launcher: Launcher, folder: Path) -> Problem | None:
    job, settings = attempt.job, attempt.backend.settings
    listed = settings.worker_environments.get(queues.installed_of(job.queue) or "")
    order = WorkOrder(
        kind=job.kind,
        folder=str(folder),
        request=job.request,
        inputs={each.role: msgspec.convert(each.snapshot, OrderedInput) for each in job.inputs},
        saved=job.result,
        device=queues.device_of(job.queue),
        memory_bytes=settings.job_memory_bytes,
        installed=listed.env if listed else None,
        python=listed.python if listed else None,
    )
    async with aclosing(launcher.run(order)) as events:
        async for event in events:
            match event:
                case Advanced(stage, progress, steps):
                    await asyncio.to_thread(attempt.report, stage, progress, steps)
                case Saved(result, files):
                    paths = [folder / name for name in files]
                    if any(path.is_symlink() for path in paths):
                        raise Crashed
                    await asyncio.to_thread(attempt.save, result, paths)
                case Ended(problem, trace):
                    if trace:
                        log.error("job hit a fault", exception=trace)
                    return problem
    raise Crashed
