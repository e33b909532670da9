"""The job queues, and the one way onto them."""

from typing import Literal

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer
from sqlalchemy.orm import Session

from reward_audit.storage.tables import Job, new_id

APPLICATION = "reward-audit"
# Pinned: DBOS's default is a hash of the source, under which a deploy strands queued jobs.
APPLICATION_VERSION = "1"
WORKFLOW = "run_job"
UPLOADS = "uploads"
NAMES = (UPLOADS, "cpu-quick", "cpu-long", "cuda-quick", "cuda-long")
WAITING = sa.select(Job.queue).filter_by(status="queued").distinct()
Length = Literal["quick", "long"]


def queue_name(device: str, length: Length, installed: str | None = None) -> str:
    """Long jobs have queues of their own, so that they never hold up a gate.

    So does an `installed` environment, since only the workers that have it may listen.
    """
    return "-".join(filter(None, (device, installed, length)))


def installed_of(queue: str) -> str | None:
    return "-".join(queue.split("-")[1:-1]) or None


def device_of(queue: str) -> str:
    return "cuda" if queue.startswith("cuda-") else "cpu"


def length_of(queue: str) -> Length:
    return "long" if queue.endswith("-long") else "quick"


class Queues:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine
        self._client = DBOSClient(
            system_database_engine=engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def enqueue(self, session: Session, job: Job) -> None:
        """In the transaction that writes the job, so that there is never one without the other."""
        job.workflow_id = new_id()
        session.flush()
        self._client.enqueue_in_transaction(
            session,
            {
                "workflow_name": WORKFLOW,
                "workflow_id": job.workflow_id,
                "queue_name": job.queue,
                "app_version": APPLICATION_VERSION,
            },
            job.id,
        )

    def with_waiting_jobs(self) -> set[str]:
        with self._engine.connect() as connection:
            return set(connection.scalars(WAITING))

    def cancel(self, workflow_id: str) -> None:
        self._client.cancel_workflow(workflow_id)

    def ended(self, workflow_ids: list[str]) -> dict[str, str]:
        """The status of those that DBOS will not run again, or has never heard of."""
        found = self._client.list_workflows(
            workflow_ids=workflow_ids, load_input=False, load_output=False
        )
        statuses = dict.fromkeys(workflow_ids, "MISSING") | {w.workflow_id: w.status for w in found}
        return {k: v for k, v in statuses.items() if v not in ("ENQUEUED", "PENDING", "DELAYED")}

    def close(self) -> None:
        self._client.destroy()
