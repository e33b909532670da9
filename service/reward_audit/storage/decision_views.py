"""A decision as users see it: its record, and what its audit rested on."""

import msgspec

from reward_audit.storage import jobs, tables
from reward_audit_client import judging
from reward_audit_client.documents import digest
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.decisions import Decision
from reward_audit_client.summaries import named


def view(row: tables.Decision) -> Decision:
    """Build a decision from its record and its audit, which is kept for good."""
    audit = jobs.view(row.audit, Audit)
    asked, task, shown = audit.settings, audit.inputs.get("env"), audit.inputs.get("demonstrations")
    fields = row.columns() | {
        "signature": row.audit.snapshots["model"]["signature"],
        "reader_version": row.reader_version if row.dataset_sha256 or shown else None,
        "withdrawal": row.withdrawal,
        "demonstrations_sha256": shown.sha256 if shown else None,
        "preferences_sha256": digest(asked.preferences) if asked.preferences else None,
        "searched": audit.search is not None,
        "dynamics": audit.search.dynamics if audit.search else None,
        "env": named(task) if task else asked.env,
        "env_options": asked.env_options,
        "judge": judging.judge_of(audit),
        "gamma": asked.gamma,
    }
    return msgspec.convert(fields, Decision, from_attributes=True)
