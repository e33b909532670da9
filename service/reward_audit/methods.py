"""The methods' versions and settings. The API imports this, and none of the numerics."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, TypeVar

from msgspec.structs import replace

from reward_audit.envs import registry
from reward_audit_client import task_files
from reward_audit_client.errors import UsageError
from reward_audit_client.resources.audits import DEFAULT_GAMMA, AuditRequest, why_bad_gamma
from reward_audit_client.resources.common import EnvOptions
from reward_audit_client.resources.gates import GateSpec
from reward_audit_client.resources.rankings import RankingRequest
from reward_audit_client.resources.repairs import RepairRequest
from reward_audit_client.resources.selections import SelectionRequest

# Raise it whenever a result can change: stored results are reused only under the same version.
METHOD_VERSION = "11"
# Raise it whenever a file can be read into other episodes: such a dataset is then read afresh.
READER_VERSION = 3
Asked = TypeVar("Asked", bound=AuditRequest)


@dataclass(frozen=True)
class Preset:
    """Settings for learning weights in a simulator. `budget` is in steps, in all."""

    count: int = 10
    algorithm: str = "ppo"
    budget: int = 12_000_000
    epochs: int = 50
    rate: float = 0.05
    decay: float = 0.99
    batch: int = 256
    contrast: int = 64


# Baimukashev et al. (2024), for v4 and v5 of each task.
FIXED = Preset(budget=1_000_000, contrast=0)  # For features that are chosen before any training.
_paper = partial(Preset, algorithm="sac", budget=FIXED.budget, contrast=0)
PAPER = {
    "HalfCheetah": _paper(count=12, rate=0.05, decay=0.985, batch=1024),
    "Walker2d": _paper(count=16, rate=0.03, decay=0.99, batch=256),
    "Hopper": _paper(count=10, rate=0.05, decay=0.99, batch=512),
    "Ant": _paper(count=20, rate=0.03, decay=0.985, batch=256),
}


def resolved_audit(request: Asked, gate: GateSpec) -> Asked:
    """The request with what the gate fixes filled in. Raises UsageError if it cannot be run.

    Whether an `env` that is given is the gate's is for the caller to tell, who knows what it names.
    """
    if gate.env:
        request = replace(
            request,
            env=request.env or gate.env,
            env_options=gate_options(request.env_options, gate),
        )
    if reason := why_bad_gamma(request.gamma) or _why_not(request):
        raise UsageError(reason)
    if gate.gamma and request.gamma not in (None, gate.gamma):
        raise UsageError(f"The gate fixes gamma at {gate.gamma:g}. Give no other.")
    return replace(request, gamma=gate.gamma or request.gamma or DEFAULT_GAMMA)


def gate_options(given: Mapping[str, Any] | None, gate: GateSpec) -> EnvOptions:
    """The options of a gate that has an `env`. A request may repeat them, and add none."""
    if task_files.is_path(gate.env):
        raise UsageError(
            f"The gate's `env` is the path {gate.env!r}, whose content could change under the same "
            "gate. Store the file with `reward-audit tasks add`, and give its name or SHA-256."
        )
    for name, value in (given or {}).items():
        if gate.env_options.get(name) != value:
            raise UsageError(
                f"The gate fixes the options of {gate.env!r}, and {name}={value} is not among "
                "them. Give no other."
            )
    return gate.env_options


def resolved_repair(request: RepairRequest, gate: GateSpec) -> RepairRequest:
    if not (request.search and request.runs("checks")):
        raise UsageError(
            "A repair needs the search and the checks. Leave `search` and `steps` out."
        )
    return resolved_audit(request, gate)


def resolved_ranking(request: RankingRequest, gate: GateSpec) -> RankingRequest:
    for option in ("model", "terms", "steps", "trial", "trial_steps", "redistribute"):
        if getattr(request, option):
            raise UsageError(f"A ranking takes no `{option}`. That is for the audit of one reward.")
    names = Counter(each.name for each in request.candidates)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise UsageError(f"Two candidates are named {repeated[0]!r}. Give each its own name.")
    for each in request.candidates:
        if (each.model is None) == (each.error is None):
            raise UsageError(f"The candidate {each.name!r} needs one of `model` and `error`.")
    return replace(resolved_audit(replace(request, model="each"), gate), model=None)


def _why_not(request: AuditRequest) -> str | None:
    if not (request.model or request.env):
        return "Give a model, or an environment whose own reward is to be audited."
    if request.terms and request.model:
        return (
            "`terms` are those of the environment's own reward. Leave the model out, or name the "
            "model's terms in a signature."
        )
    if not (request.dataset or request.env):
        return "An audit needs transitions: give a dataset, an environment, or both."
    for option in ("policy", "policies", "trial", "budget", "env_options"):
        if getattr(request, option) and not request.env:
            return f"`{option}` needs an environment to run in. Give `env`."
    if request.policy and request.dataset:
        return "A policy makes rollouts in place of a dataset. Give one or the other."
    if request.preferences and not request.dataset:
        return "`preferences` name episodes of a dataset. Give `dataset`."
    if request.budget and not (request.search and request.runs("checks")):
        return "`budget` bounds the search, which is turned off or left out. Ask for one only."
    if request.policies and not (request.search and request.runs("checks")):
        return "`policies` are tried in the search, which is turned off or left out. Turn it on."
    if request.trial and not request.search:
        return "`trial` makes the search thorough, and the search is turned off. Ask for one only."
    on_table = request.env in registry.TABULAR and not (request.dataset or request.policy)
    if request.redistribute and not on_table:
        return (
            "S'-redistribution needs the whole transition table: give a toy text environment or "
            "the grid, and no dataset or policy."
        )
    for option in ("gate", "trial", "reference", "preferences", "demonstrations"):
        if getattr(request, option) and not request.runs("checks"):
            return f"`{option}` belongs to the checks, which `steps` leaves out."
    return None


def resolved_selection(request: SelectionRequest) -> SelectionRequest:
    """The request with its open settings filled in. Raises UsageError if it cannot be run."""
    if request.env_options and not request.env:
        raise UsageError("`env_options` needs an environment to run in. Give `env`.")
    if not (request.env or request.background or request.baseline):
        request = replace(request, preset="paper")
    preset = FIXED if request.baseline or request.contrast == 0 else Preset()
    if request.preset:
        preset = PAPER.get((request.env or "").rsplit("-v", 1)[0], _paper())
    defaults = asdict(preset)
    return replace(request, **{k: v for k, v in defaults.items() if getattr(request, k) is None})
