"""Prometheus metrics. They come from the database, so any process reports the whole fleet's."""

from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session

from reward_audit.storage import counters, queues, tables, workers

PREFIX = "reward_audit_"
COUNTED = {
    "requests": ("counter", "HTTP requests."),
    "request_seconds": ("histogram", "Time to answer an HTTP request."),
    "jobs": ("counter", "Jobs that ended."),
    "verdicts": ("counter", "Audits that gave a verdict."),
    "job_step_seconds": ("histogram", "Time of a job's step."),
}


class _Fleet(Collector):
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[Metric]:
        families = {
            name: Metric(PREFIX + name, text, kind) for name, (kind, text) in COUNTED.items()
        }
        totals = counters.totals(self._session)
        for name, labels, value in sorted(totals, key=lambda row: float(row[1].get("le", "inf"))):
            if family := families.get(name.rpartition("_")[0]):
                family.add_sample(PREFIX + name, labels, value)
        yield from families.values()
        yield from self._queues()
        alive = GaugeMetricFamily(f"{PREFIX}workers", "Live workers.", labels=["device"])
        for device, count in workers.alive(self._session).items():
            alive.add_metric([device], count)
        yield alive

    def _queues(self) -> Iterator[Metric]:
        job = tables.Job
        waiting = sa.select(job.queue, sa.func.count(), sa.func.min(job.created_at))
        rows = self._session.execute(waiting.filter_by(status="queued").group_by(job.queue))
        now = tables.now()
        found = dict.fromkeys(queues.NAMES, (0, now)) | {name: (n, at) for name, n, at in rows}
        depth = GaugeMetricFamily(f"{PREFIX}queue_depth", "Jobs that wait.", labels=["queue"])
        age = GaugeMetricFamily(f"{PREFIX}queue_age_seconds", "The longest wait.", labels=["queue"])
        for name, (count, oldest) in found.items():
            depth.add_metric([name], count)
            age.add_metric([name], (now - oldest).total_seconds())
        yield from (depth, age)


def exposition(session: Session) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Fleet(session))
    return generate_latest(registry)
