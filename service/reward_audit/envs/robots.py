"""MuJoCo robots, stepped together on all cores. A seed and actions give what Gymnasium gives."""

from collections.abc import Mapping
from copy import copy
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
from reward_audit.envs.registry import BuiltInTask, GymRobot, Limit, LocomotionReward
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
    reset_noise: float
    normal_velocity_noise: bool
    healthy: tuple[Limit, ...]
    reward: LocomotionReward | None = None
    terminates: bool = True
    alive_at_ending: bool = (
        False  # Whether the step that terminates gets the reward for being alive.
    )
    keyframe: int = -1  # Where episodes start; -1 for the model's own pose.
    action_scale: Array | None = None  # With it, a control is that of the start + scale × action.

    @classmethod
    def of(cls, env: Any, task: BuiltInTask, options: Mapping[str, Any]) -> "Robot":
        """The robot of one of Gymnasium's own environments."""
        rules, old = task.batched, env.spec.version < 5
        assert isinstance(rules, GymRobot)
        reward = rules.reward
        hidden = task.hidden if options.get(registry.HIDE_POSITION, True) else 0
        observation = [
            Observed("qpos", slice(hidden, None)),
            Observed("qvel", slice(None), rules.speed_limit),
        ]
        if old and not options.get(registry.USE_CONTACTS, False):
            reward = replace(reward, contact=0.0)
        if reward.contact and options.get(registry.SHOW_CONTACTS, True):
            # Since v5 the six columns of the world itself are left out.
            observation.append(Observed(CONTACTS, slice(0 if old else 6, None)))
        return cls(
            env.model,
            env.frame_skip,
            tuple(observation),
            rules.reset_noise,
            rules.normal_velocity_noise,
            rules.healthy,
            reward,
            terminates=bool(options.get(registry.END_UNHEALTHY, True)),
            alive_at_ending=old,
        )

    def coarsened(self, substeps: int) -> "Robot":
        """The same robot, with each action's time taken in so many steps of a cheap integrator."""
        model = copy(self.model)
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        model.opt.timestep *= self.frame_skip / substeps
        return replace(self, model=model, frame_skip=substeps)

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
        for limit in self.healthy:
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
    def __init__(self, robot: Robot, num_envs: int, divergences: Divergences) -> None:
        self._robot, self._divergences = robot, divergences
        self._has_contacts = bool(robot.reward and robot.reward.contact)
        # Contact forces are worked out from a simulation's whole MjData, which must then be kept.
        threads = min(runtime.threads(), num_envs)
        sleeps = robot.model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP.value
        self._batch = Batch(robot.model, num_envs, threads, self._has_contacts or bool(sleeps))
        self._scratch = mujoco.MjData(robot.model)
        self._fields = {
            CONTACTS: np.zeros((num_envs, self._scratch.cfrc_ext.size)),
            ACTION: np.zeros((num_envs, robot.model.nu)),
            OBSERVATION: np.zeros((num_envs, len(robot.sources))),
        }
        needed = {"qpos", "qvel", "ctrl"}
        needed |= {part.field for part in robot.observation}
        needed |= {limit.field for limit in robot.healthy}
        if robot.reward:
            needed.add(robot.reward.position[0])
        for name in needed - {*self._fields}:
            self._fields[name] = columns(self._batch.bind(name))
        self._rest = robot.model.key_ctrl[robot.keyframe] if robot.keyframe >= 0 else 0.0

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        model, noise = self._robot.model, self._robot.reset_noise
        self._batch.reset(env_ids, self._robot.keyframe, mujoco.mjtStage.mjSTAGE_NONE.value)
        for env_id, seed in zip(env_ids, seeds, strict=True):
            rng = np.random.default_rng(seed)
            self._fields["qpos"][env_id] += rng.uniform(-noise, noise, model.nq)
            self._fields["qvel"][env_id] += (
                noise * rng.standard_normal(model.nv)
                if self._robot.normal_velocity_noise
                else rng.uniform(-noise, noise, model.nv)
            )
        self._fields[CONTACTS][env_ids] = self._fields[ACTION][env_ids] = 0
        with quietly():
            self._batch.forward(env_ids)
        return self._observe(env_ids)

    def place(self, env_ids: Array, observations: Array) -> None:
        """Go on from these observations."""
        self._batch.reset(env_ids, self._robot.keyframe, mujoco.mjtStage.mjSTAGE_NONE.value)
        for name, values in self._robot.states(observations).items():
            self._batch.bind(name)[env_ids] = values
        self._fields[OBSERVATION][env_ids] = observations

    def joints(self, env_id: int) -> tuple[Array, Array]:
        """Its `qpos` and `qvel`."""
        return self._fields["qpos"][env_id].copy(), self._fields["qvel"][env_id].copy()

    def step(self, env_ids: Array, actions: Array) -> Step:
        robot, scale = self._robot, self._robot.action_scale
        state, position = self._fields[OBSERVATION][env_ids], self._position(env_ids)
        self._fields[ACTION][env_ids] = actions
        self._fields["ctrl"][env_ids] = actions if scale is None else self._rest + scale * actions
        self._batch.warning[env_ids] = 0
        with quietly():
            self._batch.step(env_ids, robot.frame_skip)
        if self._has_contacts:
            self._measure_contacts(env_ids)
        successor, healthy = self._observe(env_ids), self._healthy(env_ids)
        # MuJoCo restarts a simulation that blows up. That leap is no transition.
        diverged = self._batch.warning[env_ids, DIVERGED, 1].any(axis=1)
        self._divergences.count += int(diverged.sum())
        successor[diverged] = state[diverged]
        done = ~healthy & robot.terminates
        alive = healthy | done if robot.alive_at_ending else healthy
        return Step(successor, self._reward(env_ids, actions, position, alive), done, diverged)

    def _position(self, env_ids: Array) -> Array:
        """Along the direction in which the reward measures speed."""
        field, column = (self._robot.reward or LocomotionReward).position
        return np.asarray(self._fields[field][env_ids, column])

    def _reward(self, env_ids: Array, actions: Array, before: Array, alive: Array) -> Array:
        robot, weights = self._robot, self._robot.reward
        if weights is None:
            return np.zeros(len(env_ids))
        speed = (self._position(env_ids) - before) / (robot.model.opt.timestep * robot.frame_skip)
        torque = (actions**2).sum(axis=1)
        reward: Array = weights.forward * speed + weights.alive * alive - weights.torque * torque
        if weights.contact:
            reward -= weights.contact * (self._fields[CONTACTS][env_ids] ** 2).sum(axis=1)
        return reward

    def _healthy(self, env_ids: Array) -> Array:
        healthy = np.ones(len(env_ids), bool)
        for limit in self._robot.healthy:
            values = self._fields[limit.field][env_ids, limit.columns.start : limit.columns.stop]
            healthy &= ((limit.low < values) & (values < limit.high)).all(axis=1)
        return healthy

    def _measure_contacts(self, env_ids: Array) -> None:
        forces = self._fields[CONTACTS]
        for env_id in env_ids.tolist():
            self._batch.get_data(env_id, self._scratch)
            mujoco.mj_rnePostConstraint(self._robot.model, self._scratch)
            forces[env_id] = self._scratch.cfrc_ext.ravel()
        forces.clip(-1, 1, out=forces)

    def _observe(self, env_ids: Array) -> Array:
        parts = []
        for part in self._robot.observation:
            values = self._fields[part.field][env_ids, part.columns]
            values = values if part.limit == inf else values.clip(-part.limit, part.limit)
            parts.append(values if part.scale == 1 else part.scale * values)
        self._fields[OBSERVATION][env_ids] = seen = np.concatenate(parts, axis=1)
        return seen.astype(np.float32)
