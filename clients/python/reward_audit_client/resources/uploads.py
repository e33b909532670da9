"""Models, task files and datasets, and the jobs that read them in."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client.resources.common import Job, Name
from reward_audit_client.resources.signature import Signature

Field = Literal[
    "observations", "actions", "next_observations", "rewards",
    "terminals", "timeouts", "dones", "episode", "step",
]  # fmt: skip
Endings = Literal["terminated", "truncated"]


class Tensor(Struct):
    name: str
    dtype: str
    shape: list[int | None]


class Model(Struct, kw_only=True):
    id: str
    name: str
    version: int
    sha256: str
    size: int
    inputs: list[Tensor]
    outputs: list[Tensor]
    created_at: datetime
    signature: Signature | None = None
    repaired_from: Annotated[str | None, Meta(description="The original's SHA-256.")] = None


class Task(Struct, kw_only=True):
    """A task file with its model, as one zip."""

    id: str
    name: str
    version: int
    sha256: str
    size: int
    observation_names: list[str]
    action_names: list[str]
    created_at: datetime


class ReadOptions(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What a file cannot say for itself."""

    columns: Annotated[
        dict[Field, list[Name]] | None,
        Meta(description="For a field, the columns or arrays that hold it; `*` is a wildcard."),
    ] = None
    time_limit: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    endings: Annotated[
        Endings | None, Meta(description="Why episodes ended, where the file does not say.")
    ] = None


class Counts(Struct, kw_only=True):
    transitions: int
    episodes: int
    terminals: int
    unknown_endings: int = 0


class Note(Struct):
    kind: Literal["read", "inferred", "dropped", "unknown"]
    count: int
    message: str


class Dataset(Counts, kw_only=True):
    id: str
    name: str
    sha256: str
    size: int
    format: str
    observation_shape: list[int]
    action_shape: list[int]
    has_rewards: bool
    created_at: datetime
    options: ReadOptions
    observation_names: list[str] | None = None
    action_names: list[str] | None = None
    info_keys: Annotated[list[str], Meta(description="What it recorded of `info`.")] = []
    notes: list[Note] = []
    reader_version: Annotated[int, Meta(description="Only the current one's passes clear.")] = 1


class Upload(Job, kw_only=True):
    """A file that a worker is still reading. Nothing is kept of one that it refuses."""

    model_id: str | None = None
    dataset_id: str | None = None
    task_id: str | None = None
