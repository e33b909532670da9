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


class SelectionRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    """A setting left null takes the preset's value, else the default."""

    demonstrations: Name
    background: Name | None = None
    env: Name | None = None
    env_options: EnvOptions = {}
    name: Annotated[Name | None, Meta(description="For the resulting model.")] = None
    preset: Annotated[
        Literal["paper"] | None, Meta(description="The paper's settings for `env`.")
    ] = None
    count: Annotated[int, Meta(ge=1, le=64)] | None = None
    family: Family = "polynomial"
    degree: Annotated[int, Meta(ge=1, le=6)] = 3
    score: Score = "f_test"
    likelihood: Likelihood = "transitions"
    window: Annotated[int, Meta(ge=1, le=10_000)] = 20
    contrast: Annotated[
        Annotated[int, Meta(ge=0, le=32)] | None,
        Meta(description="Places for the columns that most differ from the background's."),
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
    """`stability` is the share of folds that chose it."""

    feature: str
    label: str
    score: float
    stability: float
    weight: float | None = None


class Epoch(Struct, kw_only=True):
    """`gap` is how far the policy's features are from the demonstrations', in deviations."""

    number: int
    gap: float
    weights: list[float]


class FeatureSelection(Job, kw_only=True):
    """The reward is the weighted sum of `features`; it is stored as the model `model_id`."""

    settings: SelectionRequest
    dataset: Counts | None = None
    candidates: int | None = None
    features: list[Feature] = []
    weights_from: Literal["background", "simulator"] | None = None
    epochs: list[Epoch] = []
    model_id: str | None = None
