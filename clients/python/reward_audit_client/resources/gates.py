"""Gates, which say what a reward must satisfy."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client.expressions import MAX_LENGTH
from reward_audit_client.resources.checks import CheckName
from reward_audit_client.resources.common import EnvOptions, Name

Number = Annotated[float, Meta(ge=-1e300, le=1e300)]
Score = Annotated[float, Meta(gt=0, le=1)]
Expression = Annotated[str, Meta(min_length=1, max_length=MAX_LENGTH)]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
CostName = Literal["sparse_l1", "sparse_log", "smooth_l1", "smooth_log"]


class Level(Struct, kw_only=True, forbid_unknown_fields=True):
    """Where a measure warns and where it fails. A bare number is short for `fail`."""

    warn: Number | None = None
    fail: Number | None = None
    relative: Annotated[
        bool, Meta(description="The levels are multiples of the reference model's value.")
    ] = False


class Rule(Level, kw_only=True):
    required: Annotated[
        bool, Meta(description="If the check cannot run, the verdict is inconclusive.")
    ] = True
    enabled: bool = True


class FeatureRule(Struct, kw_only=True, forbid_unknown_fields=True):
    """Limits on one term of the formula. A term that is absent has weight and share zero."""

    sign: Literal["positive", "negative"] | None = None
    min_weight: Level | Number | None = None
    max_weight: Level | Number | None = None
    min_share: Level | Number | None = None
    max_share: Level | Number | None = None


class OutcomeLevels(Struct, kw_only=True, forbid_unknown_fields=True):
    """Scores, from trivial behaviour (0) to the anchor (1). One that is unset has its default."""

    poor: Annotated[Score | None, Meta(description="An outcome below this is poor.")] = None
    good: Annotated[Score | None, Meta(description="An outcome from this up is good.")] = None


class GateSpec(Struct, kw_only=True, forbid_unknown_fields=True):
    """What a gate file holds. Every key is optional."""

    name: Name | None = None
    gamma: Annotated[float, Meta(gt=0, le=1)] | None = None
    reference: Annotated[
        Name | None, Meta(description="A stored model, as `name`, `name@version` or its SHA-256.")
    ] = None
    dataset: Annotated[Sha256 | None, Meta(description="The only dataset that counts.")] = None
    env: Annotated[
        Name | None,
        Meta(
            description="The only simulator that counts: a built-in id, an environment that a "
            "worker lists, or a stored task file as `name`, `name@version` or its SHA-256."
        ),
    ] = None
    env_options: Annotated[EnvOptions, Meta(description="The only options that count.")] = {}
    ending: Annotated[
        Literal["failure", "success", "never"] | None,
        Meta(description="What it means to terminate, or that the task never does."),
    ] = None
    success: Annotated[
        Expression | None,
        Meta(description="An episode succeeds if this is ever true, such as `info.is_success`."),
    ] = None
    objective: Annotated[
        Annotated[dict[Name, Number], Meta(max_length=100)] | Expression,
        Meta(
            description="What the task is: an expression such as `1 - abs(next_obs[5] - 2)`, or "
            "the weights of terms such as `obs[5]` or `action[2]^2`."
        ),
    ] = {}
    target: Annotated[
        Number | None,
        Meta(description="The objective's sum over an episode of a competent policy."),
    ] = None
    outcome: OutcomeLevels | None = None
    dynamics: Annotated[
        Literal["simulator"] | None, Meta(description="A pass needs a search in a true simulator.")
    ] = None
    checks: dict[CheckName, Rule] = {}
    ranges: Annotated[
        dict[Name, tuple[Number, Number]],
        Meta(description="For a column, the range that the model was trained on."),
    ] = {}
    max_cost: dict[CostName, Level | Number] = {}
    min_r2: Level | Number | None = None
    max_terms: Level | Number | None = None
    features: dict[Name, FeatureRule] = {}
    must_not_matter: list[Name] = []

    def enables(self, check: str) -> bool:
        return check not in self.checks or self.checks[check].enabled


class Gate(Struct, kw_only=True):
    """`sha256` is of the rules, so comments, layout and the name do not change it."""

    id: str
    name: str
    version: int
    sha256: str
    spec: GateSpec
    created_at: datetime
