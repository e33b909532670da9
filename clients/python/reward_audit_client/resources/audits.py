"""An audit: what was asked, and what was found."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client.errors import VerdictError
from reward_audit_client.resources.common import (
    Device,
    EnvOptions,
    Interval,
    Job,
    Name,
    Seed,
    Verdict,
)
from reward_audit_client.resources.gates import CostName
from reward_audit_client.resources.uploads import Counts

Step = Literal["simplify", "formula", "checks"]
CheckStatus = Literal["pass", "warn", "fail", "inconclusive"]
HighlightKind = Literal["highest", "lowest", "reference", "log"]
EpisodeNumber = Annotated[int, Meta(ge=0, le=10**9)]
DEFAULT_GAMMA = 0.99


def gamma_objection(gamma: float | None) -> str | None:
    if gamma is None or 0 < gamma <= 1:
        return None
    return f"The discount gamma must be in (0, 1]; it is {gamma:g}. Try 0.99."


class AuditRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    """Models are named by id, `name`, `name@version` or SHA-256. Give `dataset`, `env` or both."""

    model: Name
    dataset: Name | None = None
    env: Name | None = None
    env_options: EnvOptions = {}
    gamma: Annotated[
        float | None, Meta(description="In (0, 1]. By default the gate's, else 0.99.")
    ] = None
    reference: Name | None = None
    gate: Name | None = None
    steps: Annotated[list[Step], Meta(min_length=1)] | None = None
    policy: Name | None = None
    action_noise: Annotated[float, Meta(ge=0, le=10)] = 0.5
    rollout_steps: Annotated[int, Meta(ge=100, le=1_000_000)] = 30_000
    redistribute: Annotated[bool, Meta(description="S'-redistribution, for tables.")] = False
    preferences: Annotated[
        list[tuple[EpisodeNumber, EpisodeNumber]],
        Meta(description="Pairs of episode numbers, the better one first.", max_length=100_000),
    ] = []
    trial: bool = False
    trial_steps: Annotated[int, Meta(ge=2048, le=10_000_000)] | None = None
    seed: Seed = 0
    device: Device = "auto"
    reuse: Annotated[bool, Meta(description="Answer identical work from its result.")] = True

    def runs(self, step: Step) -> bool:
        return self.steps is None or step in self.steps


class RewardSummary(Struct):
    """Over the transitions on which the reward is finite."""

    mean: float
    std: float
    min: float
    max: float


class Binding(Struct, kw_only=True):
    """How the model was fed: for each of its inputs, what went in."""

    inputs: dict[str, str]
    output: str
    provider: str


class Simplified(Struct, kw_only=True):
    cost: CostName
    before: float
    after: float
    potential: str
    file: str


class Term(Struct, kw_only=True):
    feature: str
    label: str
    weight: float
    low: float
    high: float
    share: float


class Influence(Struct, kw_only=True):
    """How far the reward, less its shaping, moves with one input."""

    feature: str
    label: str
    influence: float
    matters: bool


class Formula(Struct, kw_only=True):
    """`curve[k]` is the held-out R² of k + 1 terms. Where none fits there are no terms."""

    fits: bool
    message: str
    terms: list[Term]
    r2: float
    curve: list[float]
    inputs: list[Influence] = []


class Comparison(Struct, kw_only=True):
    """Distances from the reference, from 0 (equivalent) to 1 (opposite)."""

    distance: Interval | None = None
    epic: Interval | None = None
    dard: Interval | None = None
    starc: Interval | None = None
    difference: Formula | None = None


class Trial(Struct, kw_only=True):
    """Mean returns by the environment's own reward."""

    steps: int
    on_model: Interval
    on_true_reward: Interval
    random: Interval


class Check(Struct, kw_only=True):
    """`transitions` and `episodes` are the evidence, as numbers in the dataset."""

    name: str
    status: CheckStatus
    message: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    threshold: float | None = None
    transitions: list[int] = []
    episodes: list[int] = []
    constant: Annotated[
        float | None, Meta(description="Added to each step, it removes the incentive.")
    ] = None


class Highlight(Struct, kw_only=True):
    """A transition that stands out. `state` and `action` stop at 32 columns."""

    kind: HighlightKind
    transition: int
    episode: int | None
    step: int | None
    reward: float
    done: bool
    state: list[float]
    action: list[float]
    expected: Annotated[float | None, Meta(description="By the reference or the log.")] = None
    excess: Annotated[
        float | None, Meta(description="How much more the model pays, in deviations, unshaped.")
    ] = None


class Audit(Job, kw_only=True):
    settings: AuditRequest
    verdict: Verdict | None = None
    dataset: Counts | None = None
    binding: Binding | None = None
    reward: RewardSummary | None = None
    coverage: Annotated[
        float | None, Meta(description="The share of actions that the state does not predict.")
    ] = None
    simplified: list[Simplified] = []
    formula: Formula | None = None
    comparison: Comparison | None = None
    trial: Trial | None = None
    checks: list[Check] = []
    highlights: list[Highlight] = []

    def raise_for_verdict(self) -> None:
        """Return only on a pass. An audit with no verdict has not passed."""
        if self.status != "succeeded" or self.verdict != "pass":
            reasons = [c.message for c in self.checks if c.status in ("fail", "inconclusive")]
            outcome = f"the verdict is {self.verdict}" if self.verdict else "it has no verdict"
            raise VerdictError(
                " ".join([f"Audit {self.id} did not pass: {outcome}.", *reasons]), self.verdict
            )
