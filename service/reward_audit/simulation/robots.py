"""MuJoCo robots, stepped together on all cores. A seed and actions give what Gymnasium gives."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from reward_audit.core.transitions import Array, columns
from reward_audit.simulation import environments
from reward_audit.simulation.dynamics import EpisodeBatch, Step
from reward_audit.simulation.environments import Locomotion, Task
from reward_audit_client import runtime

CONTACTS = "cfrc_ext"


@contextmanager
def quietly() -> Iterator[None]:
    """Keep MuJoCo's warnings off the terminal, and its log file out of the working folder."""
    usual, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_console = quiet.logto_file = False
    quiet.set()
    try:
        yield
    finally:
        usual.set()


@dataclass(frozen=True)
class Observed:
    """Columns of a MuJoCo field that are part of the observation, clipped to ± `limit`."""

    field: str
    columns: slice
    limit: float = inf


@dataclass(frozen=True)
class Robot:
    """All that is needed to step a robot."""

    model: Any
    frame_skip: int
    observation: tuple[Observed, ...]
    rules: Locomotion
    terminates: bool = True
    alive_at_ending: bool = False  # Whether the step that terminates is paid for being alive.

    @classmethod
    def of(cls, env: Any, task: Task, options: Mapping[str, Any]) -> "Robot":
        """The robot of one of Gymnasium's own environments."""
        rules, old = task.batched, env.spec.version < 5
        assert isinstance(rules, Locomotion)
        hidden = task.hidden if options.get(environments.HIDE_POSITION, True) else 0
        observation = [
            Observed("qpos", slice(hidden, None)),
            Observed("qvel", slice(None), rules.speed_limit),
        ]
        if old and not options.get(environments.USE_CONTACTS, False):
            rules = replace(rules, contact=0.0)
        if rules.contact and options.get(environments.SHOW_CONTACTS, True):
            # Since v5 the six columns of the world itself are left out.
            observation.append(Observed(CONTACTS, slice(0 if old else 6, None)))
        terminates = bool(options.get(environments.END_UNHEALTHY, True))
        return cls(env.model, env.frame_skip, tuple(observation), rules, terminates, old)


class RobotBatch(EpisodeBatch):
    def __init__(self, robot: Robot, size: int) -> None:
        self._robot, self._rules = robot, robot.rules
        # Contact forces are worked out from a slot's whole MjData, which must then be kept.
        threads = min(runtime.threads(), size)
        self._batch = Batch(robot.model, size, threads, persistent=bool(self._rules.contact))
        self._scratch = mujoco.MjData(robot.model)
        self._fields = {CONTACTS: np.zeros((size, self._scratch.cfrc_ext.size))}
        observed = {p.field for p in robot.observation} | {p.field for p in self._rules.healthy}
        for name in (observed | {"qpos", "qvel", "ctrl", self._rules.position[0]}) - {CONTACTS}:
            self._fields[name] = columns(self._batch.bind(name))

    def reset(self, slots: Array, seeds: Array) -> Array:
        model, noise = self._robot.model, self._rules.reset_noise
        self._batch.reset(slots, stage=mujoco.mjtStage.mjSTAGE_NONE.value)
        for slot, seed in zip(slots, seeds, strict=True):
            rng = np.random.default_rng(seed)
            self._fields["qpos"][slot] += rng.uniform(-noise, noise, model.nq)
            self._fields["qvel"][slot] = (
                noise * rng.standard_normal(model.nv)
                if self._rules.normal_velocity_noise
                else rng.uniform(-noise, noise, model.nv)
            )
        self._fields[CONTACTS][slots] = 0
        with quietly():
            self._batch.forward(slots)
        return self._observe(slots)

    def step(self, slots: Array, actions: Array) -> Step:
        robot, rules = self._robot, self._rules
        position = self._fields[rules.position[0]][:, rules.position[1]]
        before = position[slots]
        self._fields["ctrl"][slots] = actions
        with quietly():
            self._batch.step(slots, robot.frame_skip)
        speed = (position[slots] - before) / (robot.model.opt.timestep * robot.frame_skip)
        healthy = self._healthy(slots)
        done = ~healthy & robot.terminates
        alive = healthy | done if robot.alive_at_ending else healthy
        reward = rules.forward * speed + rules.alive * alive - rules.torque * (actions**2).sum(1)
        if rules.contact:
            reward -= rules.contact * (self._measure_contacts(slots) ** 2).sum(1)
        return Step(self._observe(slots), reward, done)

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
            parts.append(values if part.limit == inf else values.clip(-part.limit, part.limit))
        return np.concatenate(parts, axis=1, dtype=np.float32)
