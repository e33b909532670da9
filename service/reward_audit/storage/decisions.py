"""Immutable records of what a gate decided, and the answer that a deployment asks for."""

import msgspec

from reward_audit.storage import tables
from reward_audit.storage.backend import Tenant
from reward_audit_client.documents import digest
from reward_audit_client.resources.gates import Clearance, Decision

MESSAGES = {
    "pass": "This file has passed this gate.",
    "fail": "This file has failed this gate.",
    "inconclusive": "This file has only inconclusive audits under this gate.",
}


def view(row: tables.Decision) -> Decision:
    return msgspec.convert(row, Decision, from_attributes=True)


def record(tenant: Tenant, audit: tables.Job) -> None:
    """An audit under a stored gate is a decision; one under the default gate is only a result."""
    inputs = {each.role: each.snapshot for each in audit.inputs}
    if "gate" in inputs and audit.result.get("verdict"):
        hashes = {
            f"{role}_sha256": inputs[role]["sha256"]
            for role in ("model", "gate", "dataset", "reference")
            if role in inputs
        }
        tenant.add(
            tables.Decision(
                audit_id=audit.id,
                verdict=audit.result["verdict"],
                signature_sha256=digest(inputs["model"]["signature"]),
                **hashes,
            )
        )


def clearance(tenant: Tenant, model_sha256: str, gate_sha256: str) -> Clearance:
    """A failure stands for good, so that trying other data or seeds cannot undo it.

    A decision counts only if it read the file by the signature that the model has now.
    """
    hashes = {"model_sha256": model_sha256, "gate_sha256": gate_sha256}
    models = tenant.session.scalars(tenant.select(tables.Model, sha256=model_sha256))
    signatures = {digest(model.signature) for model in models}
    made = tenant.session.scalars(tenant.select(tables.Decision, **hashes))
    counted = [view(row) for row in made if row.signature_sha256 in signatures]
    for verdict in ("fail", "pass", "inconclusive"):
        if decision := next((each for each in counted if each.verdict == verdict), None):
            return Clearance(
                passed=verdict == "pass",
                verdict=decision.verdict,
                message=MESSAGES[verdict],
                model_sha256=model_sha256,
                gate_sha256=gate_sha256,
                decision=decision,
            )
    return Clearance(
        passed=False,
        verdict="inconclusive",
        message="There is no record of this file under this gate. Audit it with the gate first.",
        model_sha256=model_sha256,
        gate_sha256=gate_sha256,
    )
