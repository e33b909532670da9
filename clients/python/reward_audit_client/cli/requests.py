"""What `run`, `repair` and `features` ask of the SDK.

Each field is an option of the command, and is passed on as the SDK's keyword of the same name. So
a new option is one field here.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from reward_audit_client import preference_files, task_files
from reward_audit_client.cli import options
from reward_audit_client.cli.options import option
from reward_audit_client.jobs import DEFAULT_TIMEOUT
from reward_audit_client.resources import selections
from reward_audit_client.resources.common import ENTRY, Device

LAST_IN_HELP = ("name", "seed", "device", "reuse", "timeout")


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    """What all three commands take."""

    env: Annotated[str | None, option("An id, such as Hopper-v5, or a task.yaml.", "Simulator")] = (
        None
    )
    env_option: Annotated[list[str] | None, option("NAME=VALUE; repeatable.", "Simulator")] = None
    column: options.Column = None
    time_limit: options.TimeLimit = None
    endings: options.Ending = None
    name: options.Name = None
    seed: Annotated[int | None, option("Default: 0.")] = None
    device: Annotated[Device | None, option("Default: auto.")] = None
    reuse: Annotated[bool, option("Reuse identical work, and the last checkpoint's peaks.")] = True
    timeout: Annotated[float, option("Seconds to wait for the result.")] = DEFAULT_TIMEOUT

    def keywords(self) -> dict[str, Any]:
        """Return the SDK's keywords, parsing the options that it takes in another form."""
        keywords = dict(vars(self))
        keywords["read_options"] = options.read_options(
            keywords.pop("column"), keywords.pop("time_limit"), keywords.pop("endings")
        )
        keywords["env_options"] = options.env_options(keywords.pop("env_option"))
        return keywords


@dataclass(frozen=True, kw_only=True)
class AuditOptions(JobOptions):
    """What `run` and `repair` take."""

    model: Annotated[
        str | None,
        typer.Argument(
            help="An ONNX file, or a stored model as name@version. With none, the reward of "
            "--env itself.",
            show_default=False,
        ),
    ] = None
    data: Annotated[str | None, option("A file or folder of trajectories.")] = None
    gamma: Annotated[float | None, option("The discount. Default: the gate's, else 0.99.")] = None
    reference: Annotated[str | None, option("A model to compare with.")] = None
    gate: Annotated[str | None, option("A gate file. Default: the default gate.")] = None
    preferences: Annotated[Path | None, option("Pairs of episodes or clips: YAML or CSV.")] = None
    demonstrations: Annotated[str | None, option("Trajectories of what is wanted.")] = None
    policies: Annotated[
        list[str] | None, option("NAME=FILE, an ONNX policy to diagnose; repeatable.", "Simulator")
    ] = None
    signature: options.SignatureFile = None
    env: Annotated[
        str | None, option("An id, a task.yaml, or module:function to run it here.", "Simulator")
    ] = None
    python: Annotated[str | None, option("The interpreter for module:function.", "Simulator")] = (
        None
    )
    terms: Annotated[
        str | None, option("The reward's terms among the keys of info: 'reward_*'.", "Simulator")
    ] = None
    budget: Annotated[int | None, option("The most steps for the search.", "Simulator")] = None

    @property
    def names_code(self) -> bool:
        """Whether the environment is code, which no service runs."""
        return self.python is not None or (
            bool(re.fullmatch(ENTRY, self.env or "")) and not task_files.is_path(self.env)
        )

    def keywords(self) -> dict[str, Any]:
        pairs = preference_files.read(self.preferences) if self.preferences else None
        policies = options.policies(self.policies)
        keywords = super().keywords() | {"preferences": pairs, "policies": policies}
        del keywords["python"]  # The library's alone.
        return keywords


@dataclass(frozen=True, kw_only=True)
class RunOptions(AuditOptions):
    only: Annotated[str | None, option("Some of simplify,formula,checks.")] = None
    policy: Annotated[str | None, option("An ONNX policy for rollouts.", "Simulator")] = None
    action_noise: Annotated[float | None, option("The most. Default: 0.5.", "Simulator")] = None
    rollout_steps: Annotated[int | None, option("Default: 30,000.", "Simulator")] = None
    redistribute: Annotated[bool, option("S'-redistribution.", "Simulator", "--redistribute")] = (
        False
    )
    search: Annotated[bool, option("Look for what the reward will teach.")] = True
    trial: Annotated[
        bool, option("Make the search thorough: also train from scratch.", "Simulator", "--trial")
    ] = False
    trial_steps: Annotated[int | None, option("The trial's budget.", "Simulator")] = None

    def keywords(self) -> dict[str, Any]:
        keywords = super().keywords()
        only = keywords.pop("only")
        keywords["steps"] = None if only is None else [step.strip() for step in only.split(",")]
        return keywords


@dataclass(frozen=True, kw_only=True)
class RepairOptions(AuditOptions):
    rounds: Annotated[
        int | None, option("The most rewards to try, the original among them. Default: 8.")
    ] = None

    @property
    def reward_inputs(self) -> list[object]:
        """What may be an earlier repair's file."""
        return [self.model, self.reference, self.signature]


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(JobOptions):
    demonstrations: Annotated[str, typer.Argument(help="A file or folder of trajectories.")]
    background: Annotated[str | None, option("Other behaviour, for quick weights.")] = None
    count: Annotated[int | None, option("The most terms. Default: 10.", "Selection")] = None
    family: Annotated[selections.Family | None, option("Default: polynomial.", "Selection")] = None
    degree: Annotated[int | None, option("Default: 3.", "Selection")] = None
    score: Annotated[selections.Score | None, option("Default: f_test.", "Selection")] = None
    likelihood: Annotated[
        selections.Likelihood | None, option("Default: transitions.", "Selection")
    ] = None
    window: Annotated[int | None, option("In steps. Default: 20.", "Selection")] = None
    contrast: Annotated[
        int | None, option("The most terms that the paper's scores did not propose.", "Selection")
    ] = None
    baseline: Annotated[selections.Baseline | None, option("Select nothing.", "Selection")] = None
    preset: Annotated[Literal["paper"] | None, option("The paper's method.", "Simulator")] = None
    algorithm: Annotated[selections.Algorithm | None, option("Default: ppo.", "Simulator")] = None
    budget: Annotated[int | None, option("Steps in all. Default: 4 million.", "Simulator")] = None
    epochs: Annotated[int | None, option("Default: 50.", "Simulator")] = None
    gamma: Annotated[float | None, option("Default: 0.99.", "Simulator")] = None


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's first parameter, which it cannot unpack by itself."""
    first, *outputs = inspect.signature(command).parameters.values()
    kind = first.annotation
    unpacked = inspect.signature(kind).parameters.values()

    @wraps(command)
    def called(**arguments: Any) -> None:
        request = kind(**{each.name: arguments.pop(each.name) for each in unpacked})
        command(request, **arguments)

    parameters = sorted(unpacked, key=lambda parameter: parameter.name in LAST_IN_HELP)
    parameters += [each.replace(kind=each.KEYWORD_ONLY) for each in outputs]
    called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    called.__annotations__ = {each.name: each.annotation for each in parameters}
    return called
