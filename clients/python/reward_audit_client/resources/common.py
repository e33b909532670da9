"""What every resource has in common: pages, problems and jobs."""

from datetime import datetime
from functools import singledispatch
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")

Verdict = Literal["pass", "fail", "inconclusive"]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Device = Literal["auto", "cpu", "cuda"]
PRINTABLE = r"^[^\x00-\x1f\x7f]+$"
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=PRINTABLE)]
ENTRY = r"[\w.]+:[\w./-]+"  # An `env` that names code: module:function, or module:Env-v0.
STEPS = "simulator_steps"  # The field of a job that is stored with its result so far.
Seed = Annotated[int, Meta(ge=0, le=2**31 - 1)]
EnvOptions = dict[Name, bool | int | float]


class Page(Struct, Generic[T]):
    """Newest first. Pass `next_cursor` as `cursor` for the rest."""

    items: list[T]
    next_cursor: str | None = None


class Problem(Struct, kw_only=True):
    """RFC 9457 problem details. `code` is stable; `detail` is for people."""

    code: str
    detail: str
    status: int = 422
    title: str = "Unprocessable Content"


class Interval(Struct):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class File(Struct):
    name: str
    size: int
    sha256: str


class Input(Struct, kw_only=True):
    """A model, dataset or gate as it was when the job was submitted."""

    id: str
    name: str
    sha256: str
    version: int | None = None


class Job(Struct, kw_only=True):
    id: str
    status: Status
    created_at: datetime
    stage: str | None = None
    progress: Annotated[float, Meta(description="Of the stage, from 0 to 1.")] = 0.0
    simulator_steps: Annotated[int, Meta(description="So far in the stage, while it runs.")] = 0
    error: Problem | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    inputs: dict[str, Input] = {}
    files: list[File] = []
    device: Annotated[str | None, Meta(description="The device that the job was given.")] = None
    devices: Annotated[dict[str, str], Meta(description="Where it computed, by stage.")] = {}
    method_version: str | None = None
    method_settings: Annotated[
        dict[str, dict[str, Any]],
        Meta(description="The thresholds and sizes that the methods ran under, by group."),
    ] = {}
    reused_from: Annotated[str | None, Meta(description="The job that did this same work.")] = None
    notes: Annotated[list[str], Meta(description="What was inferred, added or left out.")] = []
    timings: Annotated[dict[str, float], Meta(description="Seconds, by stage.")] = {}

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")

    def __repr__(self) -> str:
        return as_line(self)

    def _repr_html_(self) -> str | None:
        return as_html(self)


# `summaries` registers each kind of result with these two, so that no resource has to import it.
@singledispatch
def as_line(job: Job) -> str:
    """Describe a job in one line, for `repr`."""
    return status_line(job)


@singledispatch
def as_html(job: Job) -> str | None:
    """Render a job for a notebook. With None, the notebook shows its `repr`."""
    return None


def status_line(job: Job) -> str:
    """Describe a job that has no result to show."""
    return f"<{type(job).__name__} {job.id}: {job.status}>"
