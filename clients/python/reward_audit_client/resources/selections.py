"""A feature selection: a short reward learned from demonstrations."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client.resources.common import Device, EnvOptions, Job, Name, Seed
from reward_audit_client.resources.uploads import Counts

Family = Literal["polynomial", "rbf", "fourier"]
Score = Literal["f_test", "mutual_information"]
Likelihood = Literal["transitions", "states"]
Algorithm = Literal["ppo", "sac"]
Baseline = Literal["first_order", "random"]
Emphasis = Literal["even", "sharp", "lean", "single"]


class SelectionRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    """A setting left null takes the preset's value, else the default."""

    demonstrations: Name
    background: Name | None = None
    env: Name | None = None
    env_options: EnvOptions = {}
    name: Annotated[Name | None, Meta(description="For the resulting model.")] = None
    preset: Annotated[
        Literal["paper"] | None, Meta(description="The paper's method, with its settings.")
    ] = None
    count: Annotated[int, Meta(ge=1, le=64)] | None = None
    family: Family = "polynomial"
    degree: Annotated[int, Meta(ge=1, le=6)] = 3
    score: Score = "f_test"
    likelihood: Likelihood = "transitions"
    window: Annotated[int, Meta(ge=1, le=10_000)] = 20
    contrast: Annotated[
        Annotated[int, Meta(ge=0, le=64)] | None,
        Meta(description="The most terms that the paper's scores did not propose. Default: all."),
    ] = None
    baseline: Annotated[
        Baseline | None, Meta(description="Use these features instead of selecting any.")
    ] = None
    algorithm: Algorithm | None = None
    budget: Annotated[int, Meta(ge=2048, le=10**9)] | None = None
    epochs: Annotated[int, Meta(ge=1, le=1000)] | None = None
    rate: Annotated[float, Meta(gt=0, le=10)] | None = None
    decay: Annotated[float, Meta(gt=0, le=1)] | None = None
    batch: Annotated[int, Meta(ge=16, le=2048)] | None = None
    gamma: Annotated[float, Meta(gt=0, le=1)] = 0.99
    seed: Seed = 0
    device: Device = "auto"
    reuse: bool = True


class Feature(Struct, kw_only=True):
    """One term: `weight` times `feature`, which is first clipped to [`low`, `high`].

    `score` is the paper's if it was `chosen_by` likelihood. By contrast, it is how far the
    demonstrations lie from other behaviour, in deviations. `stability` is the share of folds that
    chose it, and `share` its part of what the demonstrations earn over other behaviour.
    """

    feature: str
    label: str
    score: float
    stability: float
    weight: float | None = None
    chosen_by: Literal["likelihood", "contrast"] | None = None
    share: float | None = None
    low: float | None = None
    high: float | None = None


class Epoch(Struct, kw_only=True):
    """`gap` is how far the policies are from the demonstrations, in deviations."""

    number: int
    gap: float
    weights: list[float]
    features: list[str] = []


class Finalist(Struct, kw_only=True):
    """A reward on which a fresh policy was trained. docs/demonstrations.md explains the fields."""

    round: int
    emphasis: Emphasis
    stake: float
    nearness: float = 0.0
    searched: bool = False
    exploit: str | None = None
    doubt: str | None = None
    chosen: bool = False


class FeatureSelection(Job, kw_only=True):
    """The reward is the weighted sum of `features`; it is stored as the model `model_id`."""

    settings: SelectionRequest
    dataset: Counts | None = None
    candidates: int | None = None
    features: list[Feature] = []
    sentence: Annotated[str | None, Meta(description="The reward, in words.")] = None
    nearness: Annotated[
        float | None,
        Meta(description="Of fresh policies, from doing nothing (0) to the demonstrations (1)."),
    ] = None
    near: Annotated[bool | None, Meta(description="It came near, and showed no exploit.")] = None
    message: Annotated[str | None, Meta(description="What training on the reward showed.")] = None
    weights_from: Literal["background", "simulator"] | None = None
    steps: Annotated[int, Meta(description="In the simulator.")] = 0
    epochs: list[Epoch] = []
    finalists: list[Finalist] = []
    model_id: str | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether the search of the chosen reward neither found an exploit nor ruled one out."""
        return any(each.chosen and each.doubt for each in self.finalists)
