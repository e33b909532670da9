"""One worker's turn at a job.

A paused worker wakes up and computes on after another has taken over. So each turn has a number,
and a write that does not carry the latest one changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from reward_audit.file_names import MEMO, UPLOAD, handling
from reward_audit.methods import METHOD_VERSION, READER_VERSION
from reward_audit.storage import catalogue, decisions, files, jobs, repairs, tables
from reward_audit.storage.backend import Backend, Tenant
from reward_audit.storage.objects import Lost, Stored
from reward_audit_client.resources.common import STEPS, Problem
from reward_audit_client.resources.repairs import FILE as REPAIRED

OLD_READING = (
    "An older release read this dataset, so a pass on it clears nothing. Upload its file again."
)


class Superseded(Exception):
    """The job was cancelled, or another worker has it."""


@dataclass(frozen=True)
class Attempt:
    """One worker's try at a job. `job` is the row as it stood when the try began."""

    backend: Backend
    job: tables.Job

    @classmethod
    def begin(cls, backend: Backend, job_id: str) -> "Attempt":
        with backend.session() as session:
            project = session.scalar(sa.select(tables.Job.project).filter_by(id=job_id))
        with backend.writing(project or "") as tenant:
            job = tenant.first(tables.Job, id=job_id)
            if job is None or job.status not in tables.ACTIVE:
                raise Superseded
            job.status, job.started_at = "running", job.started_at or tables.now()
            job.attempt += 1
            if job.result.get("method_version") != METHOD_VERSION:
                # Steps saved by another release do not mix with this one's.
                job.result = {"method_version": METHOD_VERSION}
                job.files = [file for file in job.files if handling(file.name).any_release]
                dataset = decisions.dataset_of(tenant, job)
                if dataset and dataset.reader_version != READER_VERSION:
                    job.result = job.result | {"notes": [OLD_READING]}
        return cls(backend, job)

    def fetch_inputs(self, folder: Path) -> None:
        """Fetch each input into a file named by its role, and each private file by its name."""
        stored = {f.name: (f.key, f.sha256) for f in self.job.files if handling(f.name).private}
        with self.backend.reading(self.job.project) as tenant:
            if memo := self._latest_memo(tenant):
                stored[memo.name] = memo.key, memo.sha256
            for each in self.job.inputs:
                if each.model_id or each.task_id:
                    content = catalogue.model_bytes(tenant, each.snapshot["sha256"])
                    (folder / each.role).write_bytes(content)
                elif each.dataset_id:
                    dataset = tenant.get(tables.Dataset, each.dataset_id)
                    stored[each.role] = dataset.key, dataset.content_sha256
        for name, (key, sha256) in stored.items():
            try:
                self.backend.objects.fetch(key, sha256, folder / name)
            except Lost:
                if not handling(name).optional:
                    raise

    def _latest_memo(self, tenant: Tenant) -> tables.JobFile | None:
        """What the last job on one of this job's datasets fitted to the data alone."""
        datasets = [each.dataset_id for each in self.job.inputs if each.dataset_id]
        query = (
            sa.select(tables.JobFile)
            .join(tables.Job)
            .join(tables.JobInput)
            .where(
                tables.JobFile.name == MEMO,
                tables.JobInput.dataset_id.in_(datasets),
                tables.Job.project == self.job.project,
                tables.Job.result["method_version"].as_string() == METHOD_VERSION,
            )
        )
        return tenant.session.scalar(query.order_by(tables.Job.id.desc()).limit(1))

    def report(self, stage: str, progress: float, steps: int | None = None) -> None:
        """`steps` are the simulator's, if their count has changed."""
        if steps is None:
            self._update(stage=stage, progress=progress)
            return
        with self._owned() as (_, job):
            job.stage, job.progress, job.result = stage, progress, job.result | {STEPS: steps}

    def note_failure(self, problem: Problem) -> None:
        """Record what the job will fail with, if no later try does better."""
        self._update(error=msgspec.to_builtins(problem))

    def save(self, result: dict[str, Any], paths: list[Path]) -> None:
        stored: dict[str, Stored] = {}
        replaced: list[str] = []
        try:
            for path in paths:
                stored[path.name] = files.put(self.backend, path)
            with self._owned() as (tenant, job):
                job.result = job.result | result
                replaced = [file.key for file in job.files if file.name in stored]
                for name, file in stored.items():
                    tenant.session.merge(tables.JobFile(job_id=job.id, name=name, **asdict(file)))
        except Superseded:
            replaced = [file.key for file in stored.values()]
            raise
        finally:
            files.discard(self.backend, replaced)

    def fail(self, problem: Problem) -> None:
        with self._owned() as (tenant, job):
            spent = jobs.end(tenant, job, "failed", problem)
        files.discard(self.backend, spent)

    def succeed(self) -> None:
        """End the job, and add what it made to the catalogue in the same transaction."""
        with self._owned() as (_, job):
            made = {file.name: file for file in job.files}
        as_sent = job.kind in (jobs.MODEL_UPLOAD, jobs.TASK_UPLOAD)
        model = made.get(UPLOAD) if as_sent else made.get("reward.onnx") or made.get(REPAIRED)
        content = self.backend.objects.read(model.key) if model else b""
        file = made["dataset.npz"] if job.kind == jobs.DATASET_UPLOAD else None
        sha256 = job.request.get("sha256", "")
        lost = catalogue.lost_datasets(self.backend, job.project, sha256) if file else set()
        with self._owned() as (tenant, job):
            name, summary = job.request.get("name", ""), job.result.get("summary", {})
            if job.kind == jobs.REPAIR:
                repairs.record(tenant, job, content)
            elif model is not None and job.kind == jobs.TASK_UPLOAD:
                task = catalogue.add_file(tenant, tables.Task, name, model.sha256, content, summary)
                job.result = job.result | {"task_id": task.id}
            elif model is not None:
                added = catalogue.add_model(tenant, name, model.sha256, content, summary)
                job.result = job.result | {"model_id": added.id}
            if file is not None:
                stored = Stored(file.key, file.size, file.sha256)
                catalogue.heal_datasets(tenant, lost, sha256, stored, summary)
                dataset = catalogue.add_dataset(tenant, name, sha256, stored, summary)
                job.result = job.result | {"dataset_id": dataset.id}
            spent = jobs.end(tenant, job, "succeeded")
        files.discard(self.backend, [*spent, *lost])

    @property
    def _fence(self) -> dict[str, Any]:
        return {"id": self.job.id, "attempt": self.job.attempt, "status": "running"}

    def _update(self, **values: Any) -> None:
        with self.backend.session() as session:
            update = sa.update(tables.Job).filter_by(**self._fence).values(**values)
            if session.scalar(update.returning(tables.Job.id)) is None:
                raise Superseded

    @contextmanager
    def _owned(self) -> Iterator[tuple[Tenant, tables.Job]]:
        with self.backend.writing(self.job.project) as tenant:
            if (job := tenant.first(tables.Job, **self._fence)) is None:
                raise Superseded
            yield tenant, job
