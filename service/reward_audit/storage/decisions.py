"""Immutable records of what a gate decided, and of failures that were withdrawn."""

from reward_audit.methods import READER_VERSION
from reward_audit.storage import signatures, tables
from reward_audit.storage.backend import Tenant
from reward_audit.storage.errors import Refusal, not_found
from reward_audit_client.documents import digest


def record(tenant: Tenant, audit: tables.Job) -> None:
    """Record a decision, if the audit has a verdict under a stored gate and not the default one.

    A decision is about a file. An environment's own reward is code, which has no hash here.
    """
    inputs = audit.snapshots
    if {"gate", "model"} <= inputs.keys() and audit.result.get("verdict"):
        hashes = {
            f"{role}_sha256": inputs[role]["sha256"]
            for role in ("model", "gate", "dataset", "reference")
            if role in inputs
        }
        read = [tenant.get(tables.Dataset, i.dataset_id) for i in audit.inputs if i.dataset_id]
        tenant.add(
            tables.Decision(
                audit_id=audit.id,
                verdict=audit.result["verdict"],
                signature_sha256=digest(signatures.to_hash(inputs["model"]["signature"])),
                method_version=audit.result["method_version"],
                reader_version=min((each.reader_version for each in read), default=READER_VERSION),
                task_sha256=inputs.get("env", {}).get("sha256"),
                **hashes,
            )
        )


def dataset_of(tenant: Tenant, audit: tables.Job) -> tables.Dataset | None:
    used = audit.snapshots.get("dataset")
    return tenant.get(tables.Dataset, used["id"]) if used else None


def withdraw(tenant: Tenant, id: str, reason: str, key_id: str) -> tables.Decision:
    """Withdraw a failure, by its id or its audit's, with the repeats that reused its result.

    Withdrawing again changes nothing, so the first reason stays.
    """
    ways = [] if "\0" in id else [{"id": id}, {"audit_id": id}]
    row = next(filter(None, (tenant.first(tables.Decision, **way) for way in ways)), None)
    if row is None:
        raise not_found("decision", id)
    if row.verdict != "fail":
        raise Refusal(
            409, "not_a_failure", f"Only a failure can be withdrawn; this verdict is {row.verdict}."
        )
    if row.withdrawal is None:
        for each in made(tenant, row.model_sha256, row.gate_sha256):
            if each.withdrawal is None and _origin(each.audit) == _origin(row.audit):
                each.withdrawal = tables.Withdrawal(reason=reason, key_id=key_id)
        tenant.session.flush()
    return row


def made(tenant: Tenant, model_sha256: str, gate_sha256: str) -> list[tables.Decision]:
    """List the decisions on a model under a gate, newest first."""
    query = tenant.select(tables.Decision, model_sha256=model_sha256, gate_sha256=gate_sha256)
    return list(tenant.session.scalars(query))


def _origin(audit: tables.Job) -> object:
    return audit.result.get("reused_from", audit.id)
