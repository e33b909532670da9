"""A real environment of any kind as dynamics, and the data that goes with it."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np
from msgspec import structs

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch, Episodes, Progress, Table, ignore_progress
from reward_audit.datasets.recording import Recording
from reward_audit.envs import parts, recording, registry
from reward_audit.envs.backend import Backend, Options, SettableEnv
from reward_audit.envs.built_in import BuiltIn
from reward_audit.envs.dynamics import Dynamics, EpisodeBatch, Kind
from reward_audit.envs.host.calls import POSE
from reward_audit.envs.lane_batch import LaneBatch
from reward_audit.envs.metering import MeteredBatch
from reward_audit.envs.own import OwnEnv
from reward_audit.envs.physics import Divergences
from reward_audit.envs.robots import Robot
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.single_env import SingleEnv
from reward_audit.envs.spaces import Actions
from reward_audit_client.resources.signature import Role
from reward_audit_client.task_description import TaskDescription

DEFAULT_TIME_LIMIT = 1000  # For an environment that states none.
PROBE_STEPS = 8


class Simulator(Dynamics):
    """An environment with its options. With no `backend`, `id` names a built-in task."""

    def __init__(
        self, id: str, options: Options | None = None, backend: Backend | None = None
    ) -> None:
        self.id, self.options = id, dict(options or {})
        self.backend = backend or BuiltIn(id, self.options)
        self._built_in = self.backend if isinstance(self.backend, BuiltIn) else None
        self._divergences = Divergences()
        self.info_patterns: tuple[str, ...] = ()
        self._meter: Callable[[int], None] | None = None
        if not self._built_in:
            if reason := registry.why_not_taken(self.options, None):
                raise InputError("unknown_environment", reason)
            self._require_described_columns()

    @staticmethod
    def of(make_env: Callable[[], Any]) -> "Simulator":
        """From a function that makes an environment, which is then stepped in this process."""
        backend = OwnEnv.in_process(make_env)
        return Simulator(backend.name, backend=backend)

    @property
    def kind(self) -> Kind:
        return "simulator"

    @property
    def is_built_in(self) -> bool:
        return self._built_in is not None

    @property
    def task(self) -> str:
        """The id without its version."""
        return self.id.rsplit("-v", 1)[0]

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self.backend.observation_space

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.backend.action_space

    @property
    def counts(self) -> dict[Role, int]:
        """The sizes of its discrete spaces."""
        states = self.observation_space
        spaces: dict[Role, Any] = {"state": states, "next_state": states}
        spaces["action"] = self.action_space
        return {k: int(v.n) for k, v in spaces.items() if isinstance(v, gym.spaces.Discrete)}

    @property
    def time_limit(self) -> int:
        usual = self.backend.time_limit or DEFAULT_TIME_LIMIT
        return int(self.options.get(registry.TIME_LIMIT, usual))

    @cached_property
    def description(self) -> TaskDescription:
        """A good return holds only for episodes as long as the environment states."""
        if self.backend.time_limit in (None, self.time_limit):
            return self.backend.description
        return structs.replace(self.backend.description, good_return=None)

    @property
    def has_reward(self) -> bool:
        return self.backend.has_reward

    @property
    def robot(self) -> Robot | None:
        return self.backend.robot

    @property
    def max_batch(self) -> int:
        return self.backend.max_batch

    @property
    def lanes(self) -> int | None:
        return self.backend.lanes

    @property
    def obeys_seed(self) -> bool:
        return self.backend.obeys_seed

    @property
    def notes(self) -> list[str]:
        """What was left out or changed as the environment was opened."""
        return self.backend.notes

    def close(self) -> None:
        """End its environments and their processes, as its collection or our exit would."""
        self.backend.close()

    @property
    def divergences(self) -> int:
        return self._divergences.count

    def batch(self, num_envs: int) -> EpisodeBatch:
        batch = self.backend.batch(num_envs, self.time_limit, self._divergences, self.info_patterns)
        return MeteredBatch(batch, self._meter) if self._meter else batch

    @property
    def coarse(self) -> "Simulator":
        if self.info_patterns or self.backend.coarse is None:
            return self
        coarse = copy(self)
        coarse.backend, coarse._divergences = self.backend.coarse, Divergences()
        return coarse

    def metered(self, meter: Callable[[int], None]) -> "Simulator":
        """The same, which tells `meter` how many environments each step is about to move."""
        metered = copy(self)
        metered._meter = meter
        return metered

    def recording_info(self, patterns: Sequence[str]) -> "Simulator":
        """The same, whose steps also carry the keys of `info` that match these `fnmatch` patterns.

        Nested keys are joined by "/". Only what is asked for is recorded, since it costs time.
        """
        recording = copy(self)
        recording.info_patterns = tuple(dict.fromkeys([*self.info_patterns, *patterns]))
        return recording

    def recording_poses(self) -> "Simulator":
        """The same, with what a report needs to draw episodes that no seed can play again."""
        if self.obeys_seed:
            return self
        with closing(self.batch(1)) as batch:
            drawable = isinstance(batch, LaneBatch) and batch.skeleton() is not None
        return self.recording_info([POSE]) if drawable else self

    def info_keys(self) -> list[str]:
        """The keys of `info` that held numbers in a few steps of random actions."""
        actions, rng = Actions(self.action_space), np.random.default_rng(0)

        def act(states: Array, *_: object) -> Array:
            return actions.of(rng.uniform(-1, 1, (len(states), actions.width)))

        return sorted(rollout(self.recording_info(["*"]), act, np.arange(1), PROBE_STEPS).info)

    def settable_env(self, seed: int) -> SettableEnv:
        return self.backend.settable_env(seed, self._divergences)

    def make(self) -> gym.Env[Any, Any]:
        """Make one Gymnasium environment with these spaces and this time limit."""
        return self._built_in.gymnasium_env() if self._built_in else SingleEnv(self)

    @property
    def tabular(self) -> bool:
        return self._built_in is not None and self._built_in.task.state == "index"

    def table(self) -> Table:
        """The whole transition table, if it is `tabular`."""
        assert self._built_in is not None
        return self._built_in.table()

    def stated_moves(self) -> Array | None:
        """Rows of (state, action, successor, done, chance), if it has a `P`. They are unchecked."""
        with closing(self.batch(1)) as batch:
            return batch.moves() if isinstance(batch, LaneBatch) else None

    def roll_out(
        self,
        steps: int,
        seed: int,
        policy: recording.Policy | None = None,
        noise: float = 0.0,
        progress: Progress = ignore_progress,
    ) -> Episodes:
        """Record whole episodes until there are `steps` transitions; see `recording.record`."""
        data = recording.record(
            self, steps, seed, policy, noise, progress, self.backend.recorded_together
        )
        return data if self.has_reward else replace(data, logged=None)

    def with_width(self, width: int | None) -> "Simulator":
        """Ant-v5 observes contact forces by default, yet most Ant data leaves them out."""
        plain_width = self._built_in.task.plain_width if self._built_in else None
        is_plain = width is not None and width == plain_width
        if is_plain and self.id.endswith("-v5") and registry.SHOW_CONTACTS not in self.options:
            plain = Simulator(self.id, {**self.options, registry.SHOW_CONTACTS: False})
            return plain.recording_info(self.info_patterns)
        return self

    def arranged(self, data: Recording) -> Recording:
        """Put its columns in the space's order: a file sorts a dict's keys, and a space may not."""
        space, episodes, last = self.backend.parted_space, data.episodes, data.last_steps
        if space is None or not (places := parts.places(space, data.observation_names or ())):
            return data
        moved = partial(parts.arranged, space, places)
        return replace(
            data,
            episodes=replace(
                episodes, state=moved(episodes.state), next_state=moved(episodes.next_state)
            ),
            last_steps=last and replace(last, state=moved(last.state)),
            observation_names=parts.labels(space),
        )

    def conformed(self, data: Episodes) -> Episodes:
        """A file cannot tell one column of whole numbers from a discrete value; a space can."""

        def like(values: Array, space: gym.Space[Any]) -> Array:
            if values[0].size != 1:
                return values
            if isinstance(space, gym.spaces.MultiDiscrete | gym.spaces.MultiBinary):
                return values.reshape(-1, *space.shape)
            if not isinstance(space, gym.spaces.Discrete):
                return values.reshape(-1, 1).astype(np.promote_types(values.dtype, np.float32))
            return values.ravel().astype(np.int64) if (values % 1 == 0).all() else values

        states, actions = self.observation_space, self.action_space
        return replace(
            data,
            state=like(data.state, states),
            action=like(data.action, actions),
            next_state=like(data.next_state, states),
        )

    def require_match(self, data: Batch, what: str) -> None:
        """Refuse data that cannot have come from this environment."""
        for name, values, space in (
            ("observations", data.state, self.observation_space),
            ("observations", data.next_state, self.observation_space),
            ("actions", data.action, self.action_space),
        ):
            if isinstance(space, gym.spaces.Discrete):
                fits = values.ndim == 1 and bool(np.isin(values, np.arange(space.n)).all())
                wanted = f"whole numbers from 0 to {space.n - 1}"
            else:
                fits, wanted = values.shape[1:] == space.shape, f"of shape {space.shape}"
            if not fits:
                raise InputError(
                    "shape_mismatch",
                    f"The {name} of {self.id} are {wanted}, but those of the {what} have shape "
                    f"{values.shape[1:]} and run from {values.min():g} to {values.max():g}. Name "
                    "the environment that the data came from.",
                )

    def _require_described_columns(self) -> None:
        task, observed = self.description, math.prod(self.observation_space.shape or ())
        for key, needed, width in (
            ("observation_labels", len(task.observation_labels or ()), observed),
            (
                "action_labels",
                len(task.action_labels or ()),
                math.prod(self.action_space.shape or ()),
            ),
            (
                "forward_speed",
                0 if task.forward_speed is None else task.forward_speed + 1,
                observed,
            ),
        ):
            if needed > width:
                raise InputError(
                    "invalid_task",
                    f"The task's `{key}` needs {needed} columns, and {self.id} has {width}.",
                )
