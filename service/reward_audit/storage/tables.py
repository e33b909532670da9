"""The schema. Every change to it needs a migration; a test compares the two."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

ACTIVE = ("queued", "running")
NEVER_LATEST = -1


def new_id() -> str:
    """Ids sort by time, which makes them the cursor of every list."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(6)}"


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """UTC, also from SQLite, which keeps no time zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: sa.Text(),
        int: sa.BigInteger(),
        float: sa.Double(),
        datetime: UtcDateTime(),
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[str]: sa.JSON(none_as_null=True),
    }


class Project(Base):
    __tablename__ = "projects"
    name: Mapped[str] = mapped_column(primary_key=True)


class Owned(Base):
    """A row that belongs to one project, and that no other may see."""

    __abstract__ = True
    noun: ClassVar[str]
    id: Mapped[str] = mapped_column(primary_key=True, default=new_id)
    project: Mapped[str] = mapped_column(sa.ForeignKey("projects.name"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    def columns(self) -> dict[str, Any]:
        return {column.key: getattr(self, column.key) for column in self.__table__.columns}


class Named(Owned):
    """The latest of a name has the highest `recency`. It is 0 for an upload under schema 0001.

    It is NEVER_LATEST for what a repair made, until someone uploads that under the name.
    """

    __abstract__ = True
    name: Mapped[str]
    recency: Mapped[int] = mapped_column(server_default="0")


class DeletedVersion(Base):
    __tablename__ = "deleted_versions"
    project: Mapped[str] = mapped_column(sa.ForeignKey("projects.name"), primary_key=True)
    noun: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)


class StoredFile(Base):
    """A key in the store. Only the database that is its `owner` may delete the file."""

    __tablename__ = "stored_files"
    key: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Key(Owned):
    __tablename__, noun = "keys", "key"
    name: Mapped[str]
    scope: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    revoked_at: Mapped[datetime | None]


class SignIn(Base):
    """A browser's session. Its cookie is not the key, and ends when the key is revoked."""

    __tablename__ = "sign_ins"
    digest: Mapped[str] = mapped_column(primary_key=True)
    key_id: Mapped[str] = mapped_column(sa.ForeignKey("keys.id"))
    expires_at: Mapped[datetime]


class Blob(Base):
    __tablename__ = "blobs"
    sha256: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(sa.LargeBinary, deferred=True)


class Model(Named):
    __tablename__, noun = "models", "model"
    __table_args__ = (
        sa.UniqueConstraint("project", "name", "version"),
        sa.UniqueConstraint("project", "name", "sha256"),
    )
    version: Mapped[int]
    sha256: Mapped[str] = mapped_column(sa.ForeignKey("blobs.sha256"), index=True)
    size: Mapped[int]
    summary: Mapped[dict[str, Any]]
    signature: Mapped[dict[str, Any] | None]


class Task(Named):
    """A zip of a task file and its model."""

    __tablename__, noun = "tasks", "task"
    __table_args__ = (
        sa.UniqueConstraint("project", "name", "version"),
        sa.UniqueConstraint("project", "name", "sha256"),
    )
    version: Mapped[int]
    sha256: Mapped[str] = mapped_column(sa.ForeignKey("blobs.sha256"), index=True)
    size: Mapped[int]
    summary: Mapped[dict[str, Any]]


class Dataset(Named):
    """`sha256` is of the uploaded file; `content_sha256` of what it was read into, at `key`."""

    __tablename__, noun = "datasets", "dataset"
    __table_args__ = (sa.UniqueConstraint("project", "fingerprint"),)
    sha256: Mapped[str]
    fingerprint: Mapped[str]
    reader_version: Mapped[int] = mapped_column(server_default="1")
    key: Mapped[str]
    content_sha256: Mapped[str]
    size: Mapped[int]
    summary: Mapped[dict[str, Any]]


class Gate(Named):
    __tablename__, noun = "gates", "gate"
    __table_args__ = (
        sa.UniqueConstraint("project", "name", "version"),
        sa.UniqueConstraint("project", "name", "sha256"),
    )
    version: Mapped[int]
    sha256: Mapped[str]
    spec: Mapped[dict[str, Any]]


class Job(Owned):
    """`attempt` fences writes: only the worker that raised it last may change the row."""

    __tablename__, noun = "jobs", "job"
    __table_args__ = (
        sa.UniqueConstraint("project", "idempotency_key"),
        sa.Index(None, "project", "kind", "id"),
        sa.Index(None, "project", "fingerprint"),
    )
    kind: Mapped[str]
    status: Mapped[str] = mapped_column(default="queued", index=True)
    stage: Mapped[str | None]
    progress: Mapped[float] = mapped_column(default=0.0)
    queue: Mapped[str]
    workflow_id: Mapped[str | None]
    attempt: Mapped[int] = mapped_column(default=0)
    request: Mapped[dict[str, Any]]
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[dict[str, Any] | None]
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str | None]
    fingerprint: Mapped[str | None]
    known_exploits: Mapped[list[str] | None]  # The audits whose exploits it was given.
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    inputs: Mapped[list["JobInput"]] = relationship(cascade="all, delete-orphan", lazy="selectin")
    files: Mapped[list["JobFile"]] = relationship(
        cascade="all, delete-orphan", lazy="selectin", order_by="JobFile.name"
    )

    @property
    def snapshots(self) -> dict[str, dict[str, Any]]:
        return {each.role: each.snapshot for each in self.inputs}


class JobInput(Base):
    """Keeps what a job used from being deleted. `snapshot` is how it stood at submission."""

    __tablename__ = "job_inputs"
    job_id: Mapped[str] = mapped_column(sa.ForeignKey("jobs.id"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str | None] = mapped_column(sa.ForeignKey("models.id"), index=True)
    dataset_id: Mapped[str | None] = mapped_column(sa.ForeignKey("datasets.id"), index=True)
    gate_id: Mapped[str | None] = mapped_column(sa.ForeignKey("gates.id"), index=True)
    task_id: Mapped[str | None] = mapped_column(sa.ForeignKey("tasks.id"), index=True)
    snapshot: Mapped[dict[str, Any]]


class JobFile(Base):
    __tablename__ = "job_files"
    job_id: Mapped[str] = mapped_column(sa.ForeignKey("jobs.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(index=True)
    size: Mapped[int]
    sha256: Mapped[str]

    def shared_as(self, name: str) -> "JobFile":
        """For another job. The stored file stays for as long as either has it."""
        return JobFile(name=name, key=self.key, size=self.size, sha256=self.sha256)


class KeptBehaviours(Owned):
    """An audit whose search left behaviours. `environment` hashes the task and its options."""

    __tablename__, noun = "kept_behaviours", "behaviours"
    __table_args__ = (sa.Index(None, "project", "environment"),)
    audit_id: Mapped[str] = mapped_column(sa.ForeignKey("jobs.id", ondelete="CASCADE"), unique=True)
    environment: Mapped[str]
    exploit: Mapped[bool]


class Decision(Owned):
    """Never changed or deleted: triggers in the database refuse both."""

    __tablename__, noun = "decisions", "decision"
    __table_args__ = (sa.Index(None, "project", "model_sha256", "gate_sha256"),)
    audit_id: Mapped[str] = mapped_column(sa.ForeignKey("jobs.id"), unique=True)
    verdict: Mapped[str]
    model_sha256: Mapped[str]
    signature_sha256: Mapped[str]
    gate_sha256: Mapped[str]
    dataset_sha256: Mapped[str | None]
    reference_sha256: Mapped[str | None]
    task_sha256: Mapped[str | None]
    method_version: Mapped[str] = mapped_column(server_default="1")
    reader_version: Mapped[int] = mapped_column(server_default="1")
    audit: Mapped[Job] = relationship(lazy="selectin", viewonly=True)
    withdrawal: Mapped["Withdrawal | None"] = relationship(lazy="selectin")


class Withdrawal(Base):
    """Sets a failure aside. It is as immutable as the decision."""

    __tablename__ = "withdrawals"
    decision_id: Mapped[str] = mapped_column(sa.ForeignKey("decisions.id"), primary_key=True)
    reason: Mapped[str]
    key_id: Mapped[str] = mapped_column(sa.ForeignKey("keys.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)


class Worker(Base):
    __tablename__ = "workers"
    id: Mapped[str] = mapped_column(primary_key=True)
    device: Mapped[str]
    environments: Mapped[list[str] | None]  # Those that its operator installed.
    expires_at: Mapped[datetime]


class Counter(Base):
    """Metrics live here so that every process reports the same totals."""

    __tablename__ = "counters"
    name: Mapped[str] = mapped_column(primary_key=True)
    labels: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[float]
