"""Where a robot's bodies are along an episode.

A short probe shows which observation columns are joint positions and velocities. Where those fix
the pose, any episode can be drawn, the data's too. Else an episode is played again from its seed.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv

from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.envs.dynamics import EpisodeBatch, stored
from reward_audit.envs.gym_batches import EnvBatch, EnvSource, Spaces
from reward_audit.envs.physics import Divergences
from reward_audit.envs.robots import RobotBatch
from reward_audit.envs.simulator import Simulator
from reward_audit.presentation import shapes
from reward_audit.presentation.scenery import Scene

PROBE_SEEDS, PROBE_STEPS = 8, 10
SLOT = np.zeros(1, int)


@contextmanager
def rig(simulator: Simulator | None) -> Iterator["Rig | None"]:
    """None unless the simulator is MuJoCo."""
    if simulator is None:
        yield None
        return
    actions = simulator.action_space
    if robot := simulator.robot:
        with closing(RobotBatch(robot, 1, Divergences())) as batch:
            yield Rig(robot.model, robot.frame_skip, actions, batch, lambda: batch.joints(0))
    elif (env := simulator.backend.gymnasium_env()) is None:
        yield None
    else:
        with closing(env):
            if not isinstance(core := env.unwrapped, MujocoEnv):
                yield None
                return
            one = EnvBatch(EnvSource(simulator.id, lambda: env, Spaces(env), Divergences()), 1)
            yield Rig(
                core.model, core.frame_skip, actions, one, lambda: (core.data.qpos, core.data.qvel)
            )


@dataclass(frozen=True, eq=False)
class Rig:
    """`joints` gives the qpos and qvel of the one slot of `batch`."""

    model: Any
    frame_skip: int
    actions: gym.Space[Any]
    batch: EpisodeBatch
    joints: Callable[[], tuple[Array, Array]]

    @cached_property
    def drawn(self) -> tuple[Scene, list[int]]:
        return shapes.scene(self.model, float(self.model.opt.timestep * self.frame_skip))

    def poses(self, episode: Episodes, seed: int | None, states: slice) -> Array | None:
        """(states, bodies, 7): each body's position and quaternion, if they can be known."""
        qpos = self._read(columns(episode.path[states]))
        if qpos is None and seed is not None:
            seen, joints = self._trace(seed, episode.action)
            path = columns(episode.path)
            same = seen.shape == path.shape and np.allclose(seen, path, rtol=1e-3, atol=1e-3)
            qpos = joints[states, : self.model.nq] if same else None
        if qpos is None or not (self.drawn[1] and np.isfinite(qpos).all()):
            return None
        data, bodies = mujoco.MjData(self.model), np.array(self.drawn[1], int)
        poses = np.empty((len(qpos), len(bodies), 7))
        for pose, row in zip(poses, qpos, strict=True):
            data.qpos = row
            mujoco.mj_kinematics(self.model, data)
            pose[:, :3], pose[:, 3:] = data.xpos[bodies], data.xquat[bodies]
        return poses

    def _trace(self, seed: int, actions: Array) -> tuple[Array, Array]:
        """The observations, and qpos beside qvel, at the start and after each step."""
        seen, joints = [self.batch.reset(SLOT, np.array([seed]))], [np.hstack(self.joints())]
        for action in actions:
            step = self.batch.step(SLOT, action[None])
            seen.append(step.next_state)
            joints.append(np.hstack(self.joints()))
            if np.any(step.done | step.truncated):
                break
        return columns(np.concatenate(seen)), np.array(joints)

    def _read(self, observations: Array) -> Array | None:
        """A position over the ground is seldom observed, and is summed up from its velocity."""
        model, (weights, offsets, known) = self.model, self._reading
        joints = observations @ weights + offsets
        qpos, qvel, known = joints[:, : model.nq], joints[:, model.nq :], known.copy()
        for position, velocity in self._over_the_ground():
            if not known[position] and known[model.nq + velocity]:
                moves = (qvel[1:, velocity] + qvel[:-1, velocity]) / 2 * self.drawn[0].seconds
                qpos[:, position] = model.qpos0[position] + np.append(0, moves.cumsum())
                known[position] = True
        return np.asarray(qpos) if known[: model.nq].all() else None

    @cached_property
    def _reading(self) -> tuple[Array, Array, Array]:
        """Each joint coordinate as a weight on one column plus an offset, and whether that fits."""
        space = deepcopy(self.actions)
        space.seed(0)
        traces = [
            self._trace(seed, stored(np.array([space.sample() for _ in range(PROBE_STEPS)])))
            for seed in range(PROBE_SEEDS)
        ]
        seen, joints = (np.concatenate(parts, dtype=float) for parts in zip(*traces, strict=True))
        x, y = seen - seen.mean(axis=0), joints - joints.mean(axis=0)
        slopes = x.T @ y / np.maximum(np.square(x).sum(axis=0), 1e-30)[:, None]
        power = np.square(y).sum(axis=0)
        missed = power - slopes * (x.T @ y)
        weights = slopes * (np.arange(len(slopes))[:, None] == missed.argmin(axis=0))
        offsets = joints.mean(axis=0) - seen.mean(axis=0) @ weights
        return weights, offsets, missed.min(axis=0) <= 1e-6 * power + 1e-18

    def _over_the_ground(self) -> Iterator[tuple[int, int]]:
        """The level slides, each as its place in qpos and in qvel."""
        model, data = self.model, mujoco.MjData(self.model)
        mujoco.mj_kinematics(model, data)
        for joint, kind in enumerate(map(mujoco.mjtJoint, model.jnt_type)):
            level = kind == mujoco.mjtJoint.mjJNT_SLIDE and abs(data.xaxis[joint, 2]) < 1e-6
            for axis in range(2 if kind == mujoco.mjtJoint.mjJNT_FREE else int(level)):
                yield model.jnt_qposadr[joint] + axis, model.jnt_dofadr[joint] + axis
