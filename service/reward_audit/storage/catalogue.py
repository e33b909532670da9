"""What users store by name: models, task files, datasets and gates."""

from typing import Any, TypeVar

import msgspec
import sqlalchemy as sa

from reward_audit.methods import READER_VERSION
from reward_audit.storage import database, names, tables
from reward_audit.storage.backend import Backend, Tenant
from reward_audit.storage.errors import Refusal
from reward_audit.storage.objects import Stored
from reward_audit_client.documents import digest, gate_digest
from reward_audit_client.resources.gates import Gate, GateSpec
from reward_audit_client.resources.uploads import Dataset, Model, Task

Filed = TypeVar("Filed", tables.Model, tables.Task)
FILED = (tables.Model, tables.Task)  # Their bytes are blobs.


def model_view(row: tables.Model) -> Model:
    return msgspec.convert(row.summary | row.columns(), Model)


def task_view(row: tables.Task) -> Task:
    return msgspec.convert(row.summary | row.columns(), Task)


def dataset_view(row: tables.Dataset) -> Dataset:
    return msgspec.convert(row.summary | row.columns(), Dataset)


def gate_view(row: tables.Gate) -> Gate:
    return msgspec.convert(row.columns(), Gate)


def add_model(
    tenant: Tenant, name: str, sha256: str, content: bytes, summary: dict[str, Any]
) -> tables.Model:
    return add_file(tenant, tables.Model, name, sha256, content, summary)


def add_file(
    tenant: Tenant,
    table: type[Filed],
    name: str,
    sha256: str,
    content: bytes,
    summary: dict[str, Any],
) -> Filed:
    """Store the file, and make the name mean it."""
    return names.make_latest(tenant, add_version(tenant, table, name, sha256, content, summary))


def add_version(
    tenant: Tenant,
    table: type[Filed],
    name: str,
    sha256: str,
    content: bytes,
    summary: dict[str, Any],
) -> Filed:
    """Store bytes under a name, and return their row.

    New bytes under a name are its next version; bytes that it already has are that version.
    """
    if known := tenant.first(table, name=name, sha256=sha256):
        return known
    insert = database.upsert(tenant.session, tables.Blob).values(sha256=sha256, content=content)
    # The update changes nothing but locks the row, which another project may be deleting.
    tenant.session.execute(
        insert.on_conflict_do_update(index_elements=["sha256"], set_={"sha256": sha256})
    )
    version = names.next_version(tenant, table, name)
    row = table(name=name, version=version, sha256=sha256, size=len(content), summary=summary)
    row.recency = tables.NEVER_LATEST
    return tenant.add(row)


def model_bytes(tenant: Tenant, sha256: str) -> bytes:
    return tenant.session.scalars(sa.select(tables.Blob.content).filter_by(sha256=sha256)).one()


def add_dataset(
    tenant: Tenant, name: str, sha256: str, content: Stored, summary: dict[str, Any]
) -> tables.Dataset:
    """Store a dataset as it was read, and make the name mean it.

    A reading of a file has one row for each of its names, and they share one stored file.
    """
    fingerprint = digest([sha256, summary["options"], READER_VERSION, name])
    content = next((_content(row) for row in _readings(tenant, sha256, summary)), content)
    row = tenant.first(tables.Dataset, fingerprint=fingerprint) or tables.Dataset(
        name=name,
        sha256=sha256,
        fingerprint=fingerprint,
        reader_version=READER_VERSION,
        key=content.key,
        content_sha256=content.sha256,
        size=content.size,
        summary=summary,
    )
    return names.make_latest(tenant, row)


def add_dataset_again(backend: Backend, project: str, id: str, name: str) -> tables.Dataset:
    """Do what uploading its file again would, where that needs no bytes."""
    with backend.reading(project) as tenant:
        row = tenant.get(tables.Dataset, id)
    if row.reader_version != READER_VERSION or not backend.objects.intact(_content(row)):
        raise Refusal(
            409, "upload_needed", "An older reader read it, or its file is lost. Upload the file."
        )
    with backend.writing(project) as tenant:
        row = tenant.get(tables.Dataset, id)
        return add_dataset(tenant, name, row.sha256, _content(row), row.summary)


def lost_datasets(backend: Backend, project: str, sha256: str) -> set[str]:
    """Return the keys, among this file's readings, whose stored file is gone or damaged."""
    with backend.reading(project) as tenant:
        rows = tenant.session.scalars(tenant.select(tables.Dataset, sha256=sha256))
        contents = set(map(_content, rows))
    return {content.key for content in contents if not backend.objects.intact(content)}


def heal_datasets(
    tenant: Tenant, lost: set[str], sha256: str, content: Stored, summary: dict[str, Any]
) -> None:
    """Give a fresh reading to the datasets that lost theirs, if it means what theirs did."""
    alike = tenant.session.scalars(tenant.select(tables.Dataset, content_sha256=content.sha256))
    for row in [*alike, *_readings(tenant, sha256, summary)]:
        if row.key in lost:
            row.key, row.content_sha256, row.size = content.key, content.sha256, content.size


def _readings(tenant: Tenant, sha256: str, summary: dict[str, Any]) -> list[tables.Dataset]:
    """Of this file, with these options, by this reader."""
    query = tenant.select(tables.Dataset, sha256=sha256, reader_version=READER_VERSION)
    rows = tenant.session.scalars(query)
    return [row for row in rows if row.summary["options"] == summary["options"]]


def _content(row: tables.Dataset) -> Stored:
    return Stored(row.key, row.size, row.content_sha256)


def add_gate(tenant: Tenant, name: str, spec: GateSpec) -> tables.Gate:
    sha256 = gate_digest(spec)
    row = tenant.first(tables.Gate, name=name, sha256=sha256) or tables.Gate(
        name=name,
        version=names.next_version(tenant, tables.Gate, name),
        sha256=sha256,
        spec=msgspec.to_builtins(spec),
    )
    return names.make_latest(tenant, row)


def delete(tenant: Tenant, row: tables.Model | tables.Task | tables.Dataset | tables.Gate) -> None:
    used = sa.select(tables.JobInput.job_id).filter_by(**{f"{row.noun}_id": row.id})
    if job_id := tenant.session.scalar(used.limit(1)):
        raise Refusal(
            409,
            "in_use",
            f"Job {job_id} rests on this {row.noun}. Delete the jobs that used it first; one that "
            "made a decision is kept for good.",
        )
    if not isinstance(row, tables.Dataset):
        names.retire(tenant, row)
    tenant.session.delete(row)
    tenant.session.flush()
    if isinstance(row, FILED):
        blob = tenant.session.get(tables.Blob, row.sha256, with_for_update=True)
        users = (sa.select(table.id).filter_by(sha256=row.sha256) for table in FILED)
        if not any(map(tenant.session.scalar, users)):
            tenant.session.delete(blob)
