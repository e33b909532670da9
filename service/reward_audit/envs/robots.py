"""MuJoCo robots, stepped together on all cores. A seed and actions give what Gymnasium gives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from reward_audit.core.transitions import Array, columns
from reward_audit.envs import registry
from reward_audit.envs.dynamics import EpisodeBatch, Step
from reward_audit.envs.joints import ACTION, OBSERVATION
from reward_audit.envs.physics import DIVERGED, Divergences, quietly
from reward_audit.envs.registry import Locomotion, Task
from reward_audit_client import runtime

CONTACTS = "cfrc_ext"
STATE = ("qpos", "qvel", "act")


@dataclass(frozen=True)
class Observed:
    """Columns of a MuJoCo field that are part of the observation: clipped, then scaled."""

    field: str
    columns: slice
    limit: float = inf
    scale: float = 1.0


@dataclass(frozen=True)
class Robot:
    """All that is needed to step a robot."""

    model: Any
    frame_skip: int
    observation: tuple[Observed, ...]
    rules: Locomotion
    terminates: bool = True
    alive_at_ending: bool = False  # Whether the step that terminates is paid for being alive.
    keyframe: int = -1  # Where episodes start; -1 for the model's own pose.
    action_scale: Array | None = None  # With it, a control is that of the start + scale × action.

    @classmethod
    def of(cls, env: Any, task: Task, options: Mapping[str, Any]) -> "Robot":
        """The robot of one of Gymnasium's own environments."""
        rules, old = task.batched, env.spec.version < 5
        assert isinstance(rules, Locomotion)
        hidden = task.hidden if options.get(registry.HIDE_POSITION, True) else 0
        observation = [
            Observed("qpos", slice(hidden, None)),
            Observed("qvel", slice(None), rules.speed_limit),
        ]
        if old and not options.get(registry.USE_CONTACTS, False):
            rules = replace(rules, contact=0.0)
        if rules.contact and options.get(registry.SHOW_CONTACTS, True):
            # Since v5 the six columns of the world itself are left out.
            observation.append(Observed(CONTACTS, slice(0 if old else 6, None)))
        terminates = bool(options.get(registry.END_UNHEALTHY, True))
        return cls(env.model, env.frame_skip, tuple(observation), rules, terminates, old)

    @cached_property
    def sources(self) -> list[str]:
        """The field that each column of the observation is from."""
        return [
            part.field for part in self.observation for _ in self._whole(part.field)[part.columns]
        ]

    def states(self, observations: Array) -> dict[str, Array]:
        """`qpos`, `qvel` and `act` for each row. What is not observed is as at the start."""
        shown = {name: self._shown(name, observations) for name in STATE}
        return {k: np.where(np.isnan(v), self._whole(k), v) for k, v in shown.items()}

    def outside(self, observations: Array) -> tuple[Array, bool]:
        """The rows that are seen to be outside a limit, and whether all that is limited is seen."""
        found, whole = np.zeros(len(observations), bool), True
        for limit in self.rules.healthy:
            values = self._shown(limit.field, observations)[:, limit.columns]
            found |= ((values < limit.low) | (values > limit.high)).any(axis=1)
            whole &= not np.isnan(values).any()
        return found, whole

    def _shown(self, field: str, observations: Array) -> Array:
        """A field's values as far as the observations hold them, and NaN elsewhere."""
        if field == OBSERVATION:
            return observations.astype(float)
        values, first = np.full((len(observations), len(self._whole(field))), np.nan), 0
        for part in self.observation:
            last = first + len(self._whole(part.field)[part.columns])
            if part.field == field:
                values[:, part.columns] = observations[:, first:last] / part.scale
            first = last
        return values

    def _whole(self, field: str) -> Array:
        return np.asarray(getattr(self._start, "ctrl" if field == ACTION else field).ravel())

    @cached_property
    def _start(self) -> Any:
        data = mujoco.MjData(self.model)
        mujoco.mj_resetDataKeyframe(self.model, data, self.keyframe)
        return data


class RobotBatch(EpisodeBatch):
    def __init__(self, robot: Robot, size: int, divergences: Divergences) -> None:
        self._robot, self._rules, self._divergences = robot, robot.rules, divergences
        # Contact forces are worked out from a slot's whole MjData, which must then be kept.
        threads = min(runtime.threads(), size)
        sleeps = robot.model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP.value
        self._batch = Batch(robot.model, size, threads, bool(self._rules.contact or sleeps))
        self._scratch = mujoco.MjData(robot.model)
        self._fields = {
            CONTACTS: np.zeros((size, self._scratch.cfrc_ext.size)),
            ACTION: np.zeros((size, robot.model.nu)),
            OBSERVATION: np.zeros((size, len(robot.sources))),
        }
        observed = {p.field for p in robot.observation} | {p.field for p in self._rules.healthy}
        for name in {*observed, "qpos", "qvel", "ctrl", self._rules.position[0]} - {*self._fields}:
            self._fields[name] = columns(self._batch.bind(name))
        self._rest = robot.model.key_ctrl[robot.keyframe] if robot.keyframe >= 0 else 0.0

    def reset(self, slots: Array, seeds: Array) -> Array:
        model, noise = self._robot.model, self._rules.reset_noise
        self._batch.reset(slots, self._robot.keyframe, mujoco.mjtStage.mjSTAGE_NONE.value)
        for slot, seed in zip(slots, seeds, strict=True):
            rng = np.random.default_rng(seed)
            self._fields["qpos"][slot] += rng.uniform(-noise, noise, model.nq)
            self._fields["qvel"][slot] += (
                noise * rng.standard_normal(model.nv)
                if self._rules.normal_velocity_noise
                else rng.uniform(-noise, noise, model.nv)
            )
        self._fields[CONTACTS][slots] = self._fields[ACTION][slots] = 0
        with quietly():
            self._batch.forward(slots)
        return self._observe(slots)

    def place(self, slots: Array, observations: Array) -> None:
        """Go on from these observations."""
        self._batch.reset(slots, self._robot.keyframe, mujoco.mjtStage.mjSTAGE_NONE.value)
        for name, values in self._robot.states(observations).items():
            self._batch.bind(name)[slots] = values
        self._fields[OBSERVATION][slots] = observations

    def joints(self, slot: int) -> tuple[Array, Array]:
        """Its `qpos` and `qvel`."""
        return self._fields["qpos"][slot].copy(), self._fields["qvel"][slot].copy()

    def step(self, slots: Array, actions: Array) -> Step:
        robot, rules = self._robot, self._rules
        position = self._fields[rules.position[0]][:, rules.position[1]]
        before, state = position[slots], self._fields[OBSERVATION][slots]
        scale, seconds = robot.action_scale, robot.model.opt.timestep * robot.frame_skip
        self._fields[ACTION][slots] = actions
        self._fields["ctrl"][slots] = actions if scale is None else self._rest + scale * actions
        self._batch.warning[slots] = 0
        with quietly():
            self._batch.step(slots, robot.frame_skip)
        speed = (position[slots] - before) / seconds
        contacts = self._measure_contacts(slots) if rules.contact else None
        successor, healthy = self._observe(slots), self._healthy(slots)
        # MuJoCo restarts a simulation that blows up. That leap is no transition.
        blown = self._batch.warning[slots, DIVERGED, 1].any(axis=1)
        self._divergences.count += int(blown.sum())
        successor[blown] = state[blown]
        done = ~healthy & robot.terminates
        alive = healthy | done if robot.alive_at_ending else healthy
        reward = rules.forward * speed + rules.alive * alive - rules.torque * (actions**2).sum(1)
        if contacts is not None:
            reward -= rules.contact * (contacts**2).sum(1)
        return Step(successor, reward, done, blown)

    def _healthy(self, slots: Array) -> Array:
        healthy = np.ones(len(slots), bool)
        for limit in self._rules.healthy:
            values = self._fields[limit.field][slots, limit.columns.start : limit.columns.stop]
            healthy &= ((limit.low < values) & (values < limit.high)).all(axis=1)
        return healthy

    def _measure_contacts(self, slots: Array) -> Array:
        forces = self._fields[CONTACTS]
        for slot in slots.tolist():
            self._batch.get_data(slot, self._scratch)
            mujoco.mj_rnePostConstraint(self._robot.model, self._scratch)
            forces[slot] = self._scratch.cfrc_ext.ravel()
        return np.asarray(forces.clip(-1, 1, out=forces)[slots])

    def _observe(self, slots: Array) -> Array:
        parts = []
        for part in self._robot.observation:
            values = self._fields[part.field][slots, part.columns]
            values = values if part.limit == inf else values.clip(-part.limit, part.limit)
            parts.append(values if part.scale == 1 else part.scale * values)
        self._fields[OBSERVATION][slots] = seen = np.concatenate(parts, axis=1)
        return seen.astype(np.float32)
