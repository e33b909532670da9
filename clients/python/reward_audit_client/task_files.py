"""Task files: a MuJoCo robot with no code, and the files that it needs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reward_audit_client import documents, packing
from reward_audit_client.errors import UsageError
from reward_audit_client.mjcf import Folder, Mjcf
from reward_audit_client.resources.common import Name
from reward_audit_client.task_description import TaskDescription

NAME = "task.yaml"  # In an archive.
SUFFIXES = (".yaml", ".yml", ".json", ".zip", ".xml")
Size = Annotated[float, Meta(gt=0, le=1e9)]


class Part(Struct, forbid_unknown_fields=True):
    """Observed values that are clipped to ± `clip`, then multiplied by `scale`."""

    values: Name
    clip: Size | None = None
    scale: Size = 1.0


class TaskSpec(TaskDescription, frozen=True, kw_only=True):
    """How to step a model, beside the keys that describe any task."""

    mjcf: Name
    observation: Annotated[list[Name | Part], Meta(min_length=1, max_length=1000)]
    name: Name | None = None
    frame_skip: Annotated[int, Meta(ge=1, le=1000)] = 1
    time_limit: Annotated[int, Meta(ge=1, le=100_000)] = 1000
    keyframe: Name | None = None
    reset_noise: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    velocity_noise: Literal["uniform", "normal"] = "uniform"
    action_scale: list[Size] = []
    ends_outside: dict[Name, tuple[float, float]] = {}


@dataclass(frozen=True)
class TaskFile:
    """`files` are all that it needs, itself included, by their names in its archive."""

    spec: TaskSpec
    model: Mjcf
    files: dict[str, Path]


def is_path(env: object) -> bool:
    """Whether an `env` names a file, and not an environment."""
    return isinstance(env, os.PathLike) or (isinstance(env, str) and env.lower().endswith(SUFFIXES))


def read(given: str | os.PathLike[str]) -> TaskFile:
    path = packing.existing(given, "task file")
    if not path.is_file() or path.suffix.lower() == ".xml":
        raise UsageError(
            f"{path} is not a task file. Write a {NAME} beside the model that says what is "
            'observed, such as `{mjcf: robot.xml, observation: ["qpos", "qvel"]}`, and give that.'
        )
    spec, folder = documents.read(path, TaskSpec, "task"), Folder(path.parent)
    for name, (low, high) in spec.ends_outside.items():
        if not low <= high:
            raise UsageError(f"The task's limits for `{name}` must rise; they are [{low}, {high}].")
    if spec.ends_outside and spec.ending == "never":
        raise UsageError("The task's `ending` is `never`, yet it has `ends_outside`. Remove one.")
    if spec.good_return is not None:
        raise UsageError(
            "`good_return` is a sum of the environment's own reward, and a task file has none. "
            "Give the gate an `objective`, and a competent policy's sum of that as its `target`."
        )
    model = Mjcf(folder, spec.mjcf)
    return TaskFile(spec, model, folder.used | {NAME: path})


@contextmanager
def packed(path: Path) -> Iterator[Path]:
    """Pack all that a task needs, and nothing else of its folder, into one file."""
    if path.suffix.lower() == ".zip":
        yield path
    else:
        with packing.archive(read(path).files) as file:
            yield file


def sha256(given: str | os.PathLike[str]) -> str:
    """Compute the SHA-256 that a task file has once it is stored."""
    with packed(packing.existing(given, "task file")) as file:
        return packing.sha256(file)


def stored_name(path: Path) -> str:
    return packing.name_of(path.absolute().parent if path.name == NAME else path)
