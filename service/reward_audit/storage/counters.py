"""Counters and histograms that all processes add to."""

import json
from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session

from reward_audit.storage import database, tables

SECONDS = (0.005, 0.025, 0.1, 0.5, 2.0, 10.0, 30.0, 120.0, 600.0, 3600.0, float("inf"))


class Tally:
    """Counts that are yet to be added to the database's."""

    def __init__(self) -> None:
        self._amounts: defaultdict[tuple[str, str], float] = defaultdict(float)

    def count(self, name: str, amount: float = 1, /, **labels: str) -> None:
        self._amounts[name, json.dumps(labels, sort_keys=True)] += amount

    def observe(self, name: str, seconds: float, /, **labels: str) -> None:
        for bound in SECONDS:
            le = str(bound).replace("inf", "+Inf")
            self.count(f"{name}_bucket", seconds <= bound, le=le, **labels)
        self.count(f"{name}_count", **labels)
        self.count(f"{name}_sum", seconds, **labels)

    def merge(self, other: "Tally") -> None:
        for key, amount in other._amounts.items():
            self._amounts[key] += amount

    def add_to(self, session: Session) -> None:
        # In order, so that two transactions never wait for each other's rows.
        rows = [
            {"name": name, "labels": labels, "value": value}
            for (name, labels), value in sorted(self._amounts.items())
        ]
        if rows:
            insert = database.upsert(session, tables.Counter)
            added = {"value": tables.Counter.value + insert.excluded.value}
            session.execute(
                insert.on_conflict_do_update(index_elements=["name", "labels"], set_=added), rows
            )


def totals(session: Session) -> Iterator[tuple[str, dict[str, str], float]]:
    for row in session.scalars(sa.select(tables.Counter)):
        yield row.name, json.loads(row.labels), row.value
