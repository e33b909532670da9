"""What users store by name: models, datasets and gates."""

from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from reward_audit.storage import database, tables
from reward_audit.storage.backend import Tenant
from reward_audit.storage.errors import Refusal, not_found
from reward_audit.storage.objects import Stored
from reward_audit_client.documents import digest, gate_digest
from reward_audit_client.resources.gates import Gate, GateSpec
from reward_audit_client.resources.uploads import Dataset, Model

Named = TypeVar("Named", tables.Model, tables.Dataset, tables.Gate)
Versioned = TypeVar("Versioned", tables.Model, tables.Gate)


def _columns(row: tables.Owned) -> dict[str, Any]:
    return {column.key: getattr(row, column.key) for column in row.__table__.columns}


def model_view(row: tables.Model) -> Model:
    return msgspec.convert(row.summary | _columns(row), Model)


def dataset_view(row: tables.Dataset) -> Dataset:
    return msgspec.convert(row.summary | _columns(row), Dataset)


def gate_view(row: tables.Gate) -> Gate:
    return msgspec.convert(_columns(row), Gate)


def find(tenant: Tenant, table: type[Named], reference: str) -> Named:
    """By id, SHA-256, name (its newest) or `name@version`."""
    name, _, version = reference.rpartition("@")
    ways: list[dict[str, Any]] = [{"id": reference}, {"sha256": reference}, {"name": reference}]
    if version == "latest":
        ways.append({"name": name})
    if version.isdecimal() and len(version) < 10 and table is not tables.Dataset:
        ways.append({"name": name, "version": int(version)})
    for way in ways if "\0" not in reference else []:
        if row := tenant.first(table, **way):
            return row
    raise not_found(table.noun, reference)


def _next_version(tenant: Tenant, table: type[Versioned], name: str) -> int:
    named = sa.select(sa.func.max(table.version)).filter_by(project=tenant.project, name=name)
    return (tenant.session.scalar(named) or 0) + 1


def add_model(
    tenant: Tenant, name: str, sha256: str, content: bytes, summary: dict[str, Any]
) -> tables.Model:
    """New bytes under a name are its next version; bytes that it already has are that version."""
    if known := tenant.first(tables.Model, name=name, sha256=sha256):
        return known
    insert = database.upsert(tenant.session, tables.Blob).values(sha256=sha256, content=content)
    # The update changes nothing but locks the row, which another project may be deleting.
    tenant.session.execute(
        insert.on_conflict_do_update(index_elements=["sha256"], set_={"sha256": sha256})
    )
    version = _next_version(tenant, tables.Model, name)
    return tenant.add(
        tables.Model(name=name, version=version, sha256=sha256, size=len(content), summary=summary)
    )


def model_bytes(tenant: Tenant, sha256: str) -> bytes:
    return tenant.session.scalars(sa.select(tables.Blob.content).filter_by(sha256=sha256)).one()


def dataset_fingerprint(sha256: str, options: object) -> str:
    return digest([sha256, options])


def add_dataset(
    tenant: Tenant, name: str, sha256: str, content: Stored, summary: dict[str, Any]
) -> tables.Dataset:
    fingerprint = dataset_fingerprint(sha256, summary["options"])
    return tenant.first(tables.Dataset, fingerprint=fingerprint) or tenant.add(
        tables.Dataset(
            name=name,
            sha256=sha256,
            fingerprint=fingerprint,
            key=content.key,
            content_sha256=content.sha256,
            size=content.size,
            summary=summary,
        )
    )


def add_gate(tenant: Tenant, name: str, spec: GateSpec) -> tables.Gate:
    sha256 = gate_digest(spec)
    return tenant.first(tables.Gate, name=name, sha256=sha256) or tenant.add(
        tables.Gate(
            name=name,
            version=_next_version(tenant, tables.Gate, name),
            sha256=sha256,
            spec=msgspec.to_builtins(spec),
        )
    )


def delete(tenant: Tenant, row: tables.Model | tables.Dataset | tables.Gate) -> None:
    used = sa.select(tables.JobInput.job_id).filter_by(**{f"{row.noun}_id": row.id})
    if job_id := tenant.session.scalar(used.limit(1)):
        raise Refusal(
            409,
            "in_use",
            f"Job {job_id} rests on this {row.noun}. Delete the jobs that used it first; one that "
            "made a decision is kept for good.",
        )
    tenant.session.delete(row)
    tenant.session.flush()
    if isinstance(row, tables.Model):
        blob = tenant.session.get(tables.Blob, row.sha256, with_for_update=True)
        if not tenant.session.scalar(sa.select(tables.Model.id).filter_by(sha256=row.sha256)):
            tenant.session.delete(blob)
