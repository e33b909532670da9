"""A repair: the smallest change to a reward that a search can find nothing against."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client.errors import VerdictError
from reward_audit_client.resources.audits import Audit, AuditRequest
from reward_audit_client.resources.common import Job, Verdict
from reward_audit_client.resources.signature import Signature

REWARD_FILES = FILE, WEIGHTS_FILE = "repaired.onnx", "repaired_weights.yaml"
ORIGINAL = "original_"  # Before the name of each file of `original`, where that is not `audit`.
ChangeKind = Literal[
    "constant", "ending", "success", "objective", "weight", "term", "cap", "leaving"
]
Outcome = Literal["repaired", "unchanged", "not_repaired"]


class RepairRequest(AuditRequest, kw_only=True):
    """What an audit takes. The search and the checks cannot be left out."""

    rounds: Annotated[
        int, Meta(ge=1, le=50, description="The most rewards to try, the original among them.")
    ] = 8


class Change(Struct, kw_only=True):
    """`amount` is what is added or charged, the cap, or a named term's new weight."""

    kind: ChangeKind
    description: str
    amount: float
    answers: Annotated[str, Meta(description="The behaviour that it does most against.")]
    term: Annotated[str | None, Meta(description="The named term, or what is paid or charged.")] = (
        None
    )


class Round(Struct, kw_only=True):
    """One reward that was tried: the original at first, and then the original with `changes`."""

    changes: list[Change]
    found: Annotated[str | None, Meta(description="What it found against the reward.")]
    steps: int


class Repair(Job, kw_only=True):
    """`audit` is of the repaired reward, or of the original if no change stood."""

    settings: RepairRequest
    outcome: Outcome | None = None
    verdict: Verdict | None = None
    message: str | None = None
    changes: list[Change] = []
    weights: Annotated[
        dict[str, float] | None,
        Meta(description="Of every named term, if the repair passed and changes any."),
    ] = None
    signature: Annotated[
        Signature | None, Meta(description="The one that repaired.onnx was audited under.")
    ] = None
    size: Annotated[
        float | None, Meta(description="The change's deviation on the data, in the reward's own.")
    ] = None
    order_kept: Annotated[
        float | None,
        Meta(description="The share of pairs of recorded episodes whose returns keep their order."),
    ] = None
    rounds: list[Round] = []
    audit: Audit | None = None
    original: Annotated[
        Audit | None,
        Meta(description="An audit of the reward as it was given, against all that was found."),
    ] = None
    model_id: Annotated[str | None, Meta(description="The model to train on, if any.")] = None

    @property
    def reward_files(self) -> list[str]:
        """The names of those of its `files` that hold the reward to train on."""
        return [each.name for each in self.files if each.name in REWARD_FILES]

    def raise_for_verdict(self) -> None:
        """Return only if there is a reward to train on, and it passed."""
        if self.status != "succeeded" or self.verdict != "pass":
            raise VerdictError(f"Repair {self.id} did not pass. {self.message or ''}", self.verdict)
