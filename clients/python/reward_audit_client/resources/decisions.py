"""The decisions made under gates, and what they clear."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from reward_audit_client.resources.common import EnvOptions, Verdict
from reward_audit_client.resources.signature import Signature


class WithdrawalRequest(Struct, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(max_length=2000, pattern=r"^ *[^\x00-\x20\x7f][^\x00-\x1f\x7f]*$")]


class Withdrawal(Struct, kw_only=True):
    """Why a failure was set aside, and with which key."""

    reason: str
    key_id: str
    created_at: datetime


class Decision(Struct, kw_only=True):
    """A verdict under a gate, with all that it rested on."""

    id: str
    audit_id: str
    verdict: Verdict
    model_sha256: str
    gate_sha256: str
    created_at: datetime
    dataset_sha256: str | None = None
    reference_sha256: str | None = None
    task_sha256: str | None = None
    demonstrations_sha256: str | None = None
    preferences_sha256: Annotated[str | None, Meta(description="Of the pairs as JSON.")] = None
    signature: Signature | None = None
    searched: Annotated[bool, Meta(description="Whether a search for exploits ran.")] = False
    dynamics: Annotated[str | None, Meta(description="Those that the search ran in.")] = None
    env: Annotated[str | None, Meta(description="An id, or a task file as `name@version`.")] = None
    env_options: EnvOptions = {}
    judge: str | None = None
    gamma: float | None = None
    method_version: str | None = None
    reader_version: Annotated[int | None, Meta(description="The oldest of its datasets'.")] = None
    withdrawal: Withdrawal | None = None


class Clearance(Struct, kw_only=True):
    """Whether a file has passed a gate. `decision` is the record that the answer rests on."""

    passed: bool
    verdict: Verdict
    message: str
    model_sha256: str
    gate_sha256: str
    decision: Decision | None = None
