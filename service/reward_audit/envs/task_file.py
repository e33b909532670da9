"""A user's robot from a task file, stepped like the built-in ones. It has no reward."""

import os
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf, nextafter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from msgspec import structs

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.datasets import archives
from reward_audit.envs import joints
from reward_audit.envs.backend import Backend, SettableEnv
from reward_audit.envs.dynamics import MAX_BATCH, EpisodeBatch
from reward_audit.envs.joints import ACTION, OBSERVATION
from reward_audit.envs.physics import Divergences, quietly
from reward_audit.envs.registry import GAIT, Limit
from reward_audit.envs.robots import Observed, Robot, RobotBatch
from reward_audit_client import mjcf, task_files
from reward_audit_client.errors import UsageError
from reward_audit_client.task_description import TaskDescription
from reward_audit_client.task_files import Part, TaskFile, TaskSpec

MOST = {"nv": ("degrees of freedom", 256), "ngeom": ("geoms", 5000)}
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
CLASHING = (FileExistsError, IsADirectoryError, NotADirectoryError)  # One name, file and folder.
MAX_MEMORY, MAX_OBSERVED = 2**29, 4096


class TaskRobot(Backend):
    """`shows_state` says that the observation holds all that the next one depends on."""

    def __init__(
        self, spec: TaskSpec, robot: Robot, description: TaskDescription, shows_state: bool
    ) -> None:
        self._spec, self._robot = spec, robot
        self._description, self._shows_state = description, shows_state

    @property
    def name(self) -> str:
        models_name = self._robot.model.names.split(b"\0")[0].decode(errors="replace")
        name = self._spec.name or joints.label((models_name, ""))
        return f"{name[:100]} (task file)"

    @property
    def observation_space(self) -> gym.Space[Any]:
        return gym.spaces.Box(-inf, inf, (len(self._robot.sources),))

    @property
    def action_space(self) -> gym.Space[Any]:
        if self._robot.action_scale is not None:
            return gym.spaces.Box(-1, 1, (self._robot.model.nu,))
        return gym.spaces.Box(*self._robot.model.actuator_ctrlrange.T.astype(np.float32))

    @property
    def time_limit(self) -> int:
        return self._spec.time_limit

    @property
    def description(self) -> TaskDescription:
        return self._description

    def batch(
        self, num_envs: int, time_limit: int, divergences: Divergences, info: tuple[str, ...]
    ) -> EpisodeBatch:
        return RobotBatch(self._robot, num_envs, divergences)

    @property
    def max_batch(self) -> int:
        return MAX_BATCH

    @property
    def has_reward(self) -> bool:
        return False

    @property
    def robot(self) -> Robot:
        return self._robot

    @property
    def can_set_state(self) -> bool:
        return self._shows_state

    def settable_env(self, seed: int, divergences: Divergences) -> SettableEnv:
        return RobotBatch(self._robot, 1, divergences)


def read(path: str | os.PathLike[str]) -> TaskRobot:
    """Read a task file, or a zip of its folder."""
    path = Path(path).expanduser()
    if zipfile.is_zipfile(path):
        return read_archive(path)
    with _refusals():
        return _backend(task_files.read(path))


def read_archive(path: Path) -> TaskRobot:
    with _refusals(), TemporaryDirectory() as folder:
        return _backend(task_files.read(_unpacked(path, Path(folder))))


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise InputError("invalid_task", str(error)) from error


def _unpacked(path: Path, folder: Path) -> Path:
    """A link in an archive becomes a plain file."""
    try:
        with zipfile.ZipFile(path) as archive:
            archives.check(archive, mjcf.MAX_BYTES + 2**20)
            archive.extractall(folder)
    except (*DAMAGED, *CLASHING) as error:
        raise UsageError(
            f"A task must come as a zip of {task_files.NAME} and its model's files, whole and not "
            "encrypted. Pack its folder again."
        ) from error
    found = [*folder.glob(task_files.NAME)] or [*folder.glob(f"*/{task_files.NAME}")]
    if len(found) != 1:
        raise UsageError(f"The archive must hold one {task_files.NAME}; it holds {len(found)}.")
    return found[0]


def _backend(file: TaskFile) -> TaskRobot:
    spec, model = file.spec, _compiled(file.model)
    known = joints.fields(model)
    parts = [Part(each) if isinstance(each, str) else each for each in spec.observation]
    picks = [joints.picked(part.values, known) for part in parts]
    columns = [(field, k) for field, numbers in picks for k in numbers]
    _require_at_most(len(columns), MAX_OBSERVED, "observed numbers")
    known[OBSERVATION] = [known[field][k] for field, k in columns]
    observed = tuple(
        Observed(field, slice(numbers.start, numbers.stop), part.clip or inf, part.scale)
        for part, (field, numbers) in zip(parts, picks, strict=True)
    )
    # A value that lies on a limit is not outside it.
    healthy = tuple(
        Limit(*joints.picked(name, known), nextafter(low, -inf), nextafter(high, inf))
        for name, (low, high) in spec.ends_outside.items()
    )
    robot = Robot(
        model,
        spec.frame_skip,
        observed,
        spec.reset_noise,
        spec.velocity_noise == "normal",
        healthy,
        keyframe=_keyframe(model, spec.keyframe),
        action_scale=_action_scale(model, spec, known[ACTION]),
    )
    travel = joints.slides_along(model)
    found = TaskDescription(
        ending="failure",
        observation_labels=tuple(_observed_label(field, known[field][k]) for field, k in columns),
        action_labels=tuple(joints.label(each) for each in known[ACTION]),
    )
    forward = ("qvel", travel[0][1]) if 0 in travel else None
    if forward in columns:
        found = structs.replace(GAIT.over(found), forward_speed=columns.index(forward))
    description = spec.over(found)
    if not healthy:
        description = structs.replace(description, ending="never")
    return TaskRobot(spec, robot, description, _shows_its_state(model, columns, travel))


def _observed_label(field: str, column: joints.Column) -> str:
    label = joints.label(column)
    return f"last {label}" if field == ACTION else label


def _compiled(flat: mjcf.Mjcf) -> Any:
    assets = {k: v.read_bytes() if isinstance(v, Path) else v for k, v in flat.assets.items()}
    try:
        with quietly(), warnings.catch_warnings(action="ignore"):
            spec = mujoco.MjSpec.from_string(flat.xml, include=assets, assets=assets)
            _require_at_most(spec.memory, MAX_MEMORY, "bytes of `memory`")
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        reason = " ".join(str(error).split("\nLine")[0].split(", line ")[0].split())
        raise UsageError(f"MuJoCo cannot compile the task's model. {reason[:400]}.") from error
    for name, (what, most) in MOST.items():
        _require_at_most(getattr(model, name), most, what)
    _require_at_most(model.narena, MAX_MEMORY, "bytes of `memory`")
    if not (model.nu and model.nv):
        raise UsageError("The task's model needs a joint and an actuator. Add what it lacks.")
    return model


def _require_at_most(count: int, most: int, what: str) -> None:
    if count > most:
        raise UsageError(
            f"The model is too large: it has {count:,} {what}, and the limit is {most:,}."
        )


def _keyframe(model: Any, name: str | None) -> int:
    names = [model.key(k).name for k in range(model.nkey)]
    if name is not None and name not in names:
        raise UsageError(
            f"The task's keyframe {name!r} is not in the model, which has "
            f"{', '.join(filter(None, names[:20])) or 'none with a name'}."
        )
    return -1 if name is None else names.index(name)


def _action_scale(model: Any, spec: TaskSpec, actions: list[joints.Column]) -> Array | None:
    if len(spec.action_scale) not in (0, 1, model.nu):
        raise UsageError(
            f"The task's `action_scale` has {len(spec.action_scale)} numbers. Give one, or one "
            f"for each of the {model.nu} controls."
        )
    if spec.action_scale:
        return np.array(spec.action_scale)
    low, high = model.actuator_ctrlrange.T
    if len(open_ended := np.flatnonzero(low >= high)):
        raise UsageError(
            f"Actions need a range, and the actuator {actions[open_ended[0]][0]!r} has none. Give "
            "it a `ctrlrange`, or give the task an `action_scale`."
        )
    return None


def _shows_its_state(
    model: Any, columns: list[tuple[str, int]], travel: dict[int, tuple[int, int]]
) -> bool:
    """Whether the observation holds all that the next one depends on."""
    fixed = model.body_weldid[model.geom_bodyid] == 0
    solid = (model.geom_contype | model.geom_conaffinity) > 0
    flat = (model.geom_type[fixed & solid] == mujoco.mjtGeom.mjGEOM_PLANE).all()
    sizes = {"qpos": model.nq, "qvel": model.nv, "act": model.na}
    hidden = {(field, k) for field, size in sizes.items() for k in range(size)} - set(columns)
    anywhere = {("qpos", position) for position, _ in travel.values()} if flat else set()
    return hidden <= anywhere and not model.nhistory
