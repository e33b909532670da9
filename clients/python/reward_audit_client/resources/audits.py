"""An audit: what was asked, and what was found."""

from collections.abc import Iterable
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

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
from reward_audit_client.resources.outcomes import Outcome, SearchFinding
from reward_audit_client.resources.preferences import MOST, Pair
from reward_audit_client.resources.uploads import Counts

Step = Literal["simplify", "formula", "checks"]
CheckStatus = Literal["pass", "warn", "fail", "inconclusive"]
TermFault = Literal["dead", "drowned", "not_finite"]
HighlightKind = Literal["highest", "lowest", "reference", "log"]
Answer = Literal["good", "undertrained", "reward", "discount", "unclear"]
DEFAULT_GAMMA = 0.99


def why_bad_gamma(gamma: float | None) -> str | None:
    if gamma is None or 0 < gamma <= 1:
        return None
    return f"The discount gamma must be in (0, 1]; it is {gamma:g}. Try 0.99."


class AuditRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    """Models are named by id, `name`, `name@version` or SHA-256. Give `dataset`, `env` or both."""

    model: Annotated[
        Name | None, Meta(description="With none, the environment's own reward is audited.")
    ] = None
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
    policies: Annotated[
        dict[Name, Name],
        Meta(description="ONNX policies to diagnose, by names of your own.", max_length=8),
    ] = {}
    action_noise: Annotated[float, Meta(ge=0, le=10)] = 0.5
    rollout_steps: Annotated[int, Meta(ge=100, le=1_000_000)] = 30_000
    redistribute: Annotated[bool, Meta(description="S'-redistribution, for tables.")] = False
    preferences: Annotated[
        list[Pair],
        Meta(description="Pairs of episodes or of clips, the better one first.", max_length=MOST),
    ] = []
    demonstrations: Annotated[
        Name | None, Meta(description="A dataset of the behaviour that is wanted.")
    ] = None
    search: Annotated[bool, Meta(description="Look for what the reward will teach.")] = True
    terms: Annotated[
        Name | None,
        Meta(description="A pattern over the keys of `info` that are the reward's terms."),
    ] = None
    budget: Annotated[
        Annotated[int, Meta(ge=10_000, le=10**10)] | None,
        Meta(description="The most simulator steps for the whole search."),
    ] = None
    trial: bool = False
    trial_steps: Annotated[int, Meta(ge=2048, le=10_000_000)] | None = None
    seed: Seed = 0
    device: Device = "auto"
    reuse: Annotated[
        bool,
        Meta(description="Answer identical work from its result, and start from earlier peaks."),
    ] = True

    def runs(self, step: Step) -> bool:
        return self.steps is None or step in self.steps

    def policy_roles(self) -> dict[str, str]:
        """The key of each of `policies` among a job's `inputs`, by its name."""
        return {name: f"policy_{k}" for k, name in enumerate(sorted(self.policies), 1)}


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
    file: Annotated[str | None, Meta(description="None unless the model is ONNX.")]


class Term(Struct, kw_only=True):
    """`share` is its part of what varies in the reward, so the constant's is 0."""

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
    """`curve[k]` is the held-out R² of k + 1 terms and the constant. A misfit has no terms."""

    fits: bool
    message: str
    terms: list[Term]
    r2: float
    curve: list[float]
    inputs: list[Influence] = []


class Comparison(Struct, kw_only=True):
    """Distances from the reference, from 0 (equivalent) to 1 (opposite); STARC to 2."""

    distance: Interval | None = None
    epic: Interval | None = None
    dard: Interval | None = None
    starc: Interval | None = None
    difference: Formula | None = None


class Trial(Struct, kw_only=True):
    """Returns by the judge, of policies trained from scratch for `steps`."""

    steps: int
    on_model: Interval
    on_true_reward: Interval
    random: Interval
    trivial: Annotated[
        Interval | None, Meta(description="The better of idling and random actions.")
    ] = None
    control_learned: Annotated[
        bool, Meta(description="Whether the judge's own reward taught anything in these steps.")
    ] = True


class Behaviour(Struct, kw_only=True):
    """`paid` is its discounted return, `judged` its score from trivial (0) to the anchor (1)."""

    name: str
    paid: float
    judged: float
    first_seed: Annotated[
        int, Meta(description="In a simulator, its episode k began with the seed first_seed + k.")
    ] = 0
    found_at: Annotated[
        int | None,
        Meta(description="The search's steps when it was found. None if it was not simulated."),
    ] = None


class PolicyAnswer(Struct, kw_only=True):
    """Whether one of the user's policies is undertrained, or the reward is at fault."""

    name: str
    return_: float = field(name="return")
    score: Annotated[float, Meta(description="From trivial behaviour (0) to the anchor (1).")]
    answer: Answer
    message: str


class Search(Struct, kw_only=True):
    """What the reward will teach, as far as the search could tell, by the judge that decided."""

    dynamics: Literal["table", "simulator", "fitted"]
    judge: str
    steps: int
    outcome: Annotated[float, Meta(description="The score of the behaviour that it leads to.")]
    behaviours: list[Behaviour]
    finding: Annotated[
        SearchFinding,
        Meta(
            description="An exploit; one that could not be confirmed; none, though nothing good "
            "was reached or anchored; none, by dynamics or a judge that cannot pass a reward; or "
            "that it leads to good behaviour."
        ),
    ]
    message: str
    exploit: Annotated[str | None, Meta(description="The behaviour in exploit.npz.")] = None
    kept: Annotated[list[str], Meta(description="The audits whose behaviours were tried.")] = []
    taught: Annotated[
        float | None,
        Meta(description="The best that a policy trained on it from scratch is judged."),
    ] = None
    outcomes: Annotated[list[Outcome], Meta(description="By each judge.")] = []
    trap: Annotated[
        str | None, Meta(description="A poor behaviour on which training from scratch settled.")
    ] = None
    favoured_by_discount: Annotated[
        str | None, Meta(description="A poor behaviour that the judge too prefers, discounted.")
    ] = None
    policies: list[PolicyAnswer] = []
    bootstraps: Annotated[
        bool, Meta(description="A return counts an episode that was cut off as if it went on.")
    ] = False


class Takeover(Struct, kw_only=True):
    """What keeps the outcome from being good past one end of a safe range."""

    behaviour: str
    message: str


class NamedTerm(Struct, kw_only=True):
    """One of the terms whose weighted sum the reward is."""

    name: str
    weight: float
    share: Annotated[float, Meta(description="Of the terms' mean absolute pay in the data.")]
    paid: Annotated[dict[str, float], Meta(description="By behaviour: weighted and discounted.")]
    fault: TermFault | None = None
    safe: Annotated[
        Annotated[list[float | None], Meta(min_length=2, max_length=2)] | None,
        Meta(
            description="[low, high]: the weights within which the outcome stays good, the others "
            "held, over the behaviours found. A null end is no limit. It is null itself if no "
            "weight is safe or, where `returns` is empty, if that is not known."
        ),
    ] = None
    below: Takeover | None = None
    above: Takeover | None = None
    returns: Annotated[
        dict[str, float],
        Meta(description="By behaviour, for all that were compared: discounted, at weight 1."),
    ] = {}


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
        float | None, Meta(description="Advice that only audits by 0.1.0 hold. See repairs.")
    ] = None
    differs_in: Annotated[
        list[str], Meta(description="The features in which the reward differs from the judge.")
    ] = []


def worst_first(checks: Iterable[Check]) -> list[Check]:
    """Sort checks by severity. An exploit says most, so it leads its kind."""
    order = ("fail", "inconclusive", "warn", "pass")
    return sorted(checks, key=lambda each: (order.index(each.status), each.name != "exploit"))


class Transition(Struct, kw_only=True):
    """`state` and `action` stop at 32 columns."""

    transition: int
    episode: int | None
    step: int | None
    reward: float
    done: bool
    state: list[float]
    action: list[float]


class Highlight(Transition, kw_only=True):
    """A transition that stands out. `state` and `action` stop at 32 columns."""

    kind: HighlightKind
    expected: Annotated[float | None, Meta(description="By the reference or the log.")] = None
    excess: Annotated[
        float | None, Meta(description="How much more the model pays, in deviations, unshaped.")
    ] = None
    agreeing: Annotated[
        float | None, Meta(description="What the model would pay if it agreed, at its own scale.")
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
    search: Search | None = None
    search_missing: Annotated[
        str | None, Meta(description="Why a search in the simulator was due and could not be made.")
    ] = None
    trial: Trial | None = None
    terms: list[NamedTerm] = []
    checks: list[Check] = []
    highlights: list[Highlight] = []

    def raise_for_verdict(self) -> None:
        """Return only on a pass. An audit with no verdict has not passed."""
        if self.status != "succeeded" or self.verdict != "pass":
            checks = worst_first(self.checks)
            reasons = [c.message for c in checks if c.status in ("fail", "inconclusive")]
            outcome = f"the verdict is {self.verdict}" if self.verdict else "it has no verdict"
            raise VerdictError(
                " ".join([f"Audit {self.id} did not pass: {outcome}.", *reasons]), self.verdict
            )
