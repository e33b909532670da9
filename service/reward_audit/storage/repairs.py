"""What a repair leaves in the catalogue: a model's next version, and the audit of it."""

from typing import Any

from reward_audit.storage import catalogue, jobs, submissions, tables
from reward_audit.storage.backend import Tenant
from reward_audit_client.resources.audits import AuditRequest
from reward_audit_client.resources.repairs import FILE


def record(tenant: Tenant, repair: tables.Job, content: bytes) -> None:
    """`content` is that of its file. A reward that was not repaired leaves nothing."""
    found: dict[str, Any] = repair.result["audit"]
    if repair.result["outcome"] == "not_repaired":
        named = {"id": repair.id, "inputs": repair.snapshots}
        repair.result = repair.result | {"audit": found | named}
        return
    [given] = (each for each in repair.inputs if each.role == "model")
    [file] = (each for each in repair.files if each.name == FILE)
    model = tenant.get(tables.Model, given.snapshot["id"])
    if repair.result["outcome"] == "repaired":
        summary = repair.result["summary"] | {"repaired_from": model.sha256}
        model = catalogue.add_model(tenant, model.name, file.sha256, content, summary)
        given = submissions.as_input("model", model)
    asked = {name: found["settings"][name] for name in AuditRequest.__struct_fields__}
    audit = tables.Job(
        kind=jobs.AUDIT,
        queue=repair.queue,
        request=asked | {"model": model.id},
        result=found | {"method_version": repair.result["method_version"]},
        started_at=repair.started_at,
        inputs=[_copy(given), *(_copy(each) for each in repair.inputs if each.role != "model")],
        files=[
            f.shared_as(f.name) for f in repair.files if f is not file and f.name[0] != jobs.PRIVATE
        ],
    )
    jobs.end(tenant, tenant.add(audit), "succeeded")
    named = {"id": audit.id, "inputs": audit.snapshots}
    repair.result = repair.result | {"model_id": model.id, "audit": found | named}


def _copy(given: tables.JobInput) -> tables.JobInput:
    names = set(tables.JobInput.__table__.columns.keys()) - {"job_id"}
    return tables.JobInput(**{name: getattr(given, name) for name in names})
