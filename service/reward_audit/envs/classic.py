"""Pendulum and the mountain cars on whole arrays.

The order and precision of each operation are Gymnasium's: a balanced pendulum magnifies a last
bit, and an episode must replay there.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.envs.dynamics import EpisodeBatch, Step


class Equations(EpisodeBatch):
    """A position and a velocity for each episode. `env` is Gymnasium's own, for its constants."""

    def __init__(self, env: Any, num_envs: int) -> None:
        self._env = env
        self._state = np.zeros((num_envs, 2))

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        self._state[env_ids] = [self._start(np.random.default_rng(seed)) for seed in seeds]
        return self._observe(env_ids)

    @abstractmethod
    def _start(self, rng: np.random.Generator) -> Array: ...

    def _observe(self, env_ids: Array) -> Array:
        return self._state[env_ids].astype(np.float32)


class Pendulum(Equations):
    def _start(self, rng: np.random.Generator) -> Array:
        return rng.uniform([-np.pi, -1], [np.pi, 1])

    def step(self, env_ids: Array, actions: Array) -> Step:
        env, (angle, speed) = self._env, self._state[env_ids].T
        torque = actions[:, 0].clip(-env.max_torque, env.max_torque)
        cost = ((angle + np.pi) % (2 * np.pi) - np.pi) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        push = 3 * env.g / (2 * env.l) * np.sin(angle) + 3.0 / (env.m * env.l**2) * torque
        speed = (speed + push * env.dt).clip(-env.max_speed, env.max_speed)
        self._state[env_ids, 0], self._state[env_ids, 1] = angle + speed * env.dt, speed
        return Step(self._observe(env_ids), -cost, np.zeros(len(env_ids), bool))

    def _observe(self, env_ids: Array) -> Array:
        angle, speed = self._state[env_ids].T
        return np.stack([np.cos(angle), np.sin(angle), speed], axis=1, dtype=np.float32)


class MountainCar(Equations):
    def _start(self, rng: np.random.Generator) -> Array:
        return np.array([rng.uniform(-0.6, -0.4), 0])

    def step(self, env_ids: Array, actions: Array) -> Step:
        state = self._state[env_ids]
        push = (actions - 1) * self._env.force - np.cos(3 * state[:, 0]) * self._env.gravity
        self._state[env_ids], done = self._drive(state, push)
        return Step(self._observe(env_ids), np.full(len(env_ids), -1.0), done)

    def _drive(self, state: Array, push: Array) -> tuple[Array, Array]:
        env = self._env
        speed = (state[:, 1] + push).clip(-env.max_speed, env.max_speed)
        position = (state[:, 0] + speed).clip(env.min_position, env.max_position)
        speed[(position == env.min_position) & (speed < 0)] = 0
        done = (position >= env.goal_position) & (speed >= env.goal_velocity)
        return np.stack([position, speed], axis=1), done


class ContinuousMountainCar(MountainCar):
    def step(self, env_ids: Array, actions: Array) -> Step:
        state, force = self._state[env_ids], actions[:, 0]
        single = state.astype(np.float32)
        moved, done = self._thrust(single, force)
        # Gymnasium takes an episode's first step in double precision, and the rest in single.
        if (first := state[:, 0] != single[:, 0]).any():
            moved[first] = self._thrust(state[first], force[first])[0]
        self._state[env_ids] = moved
        return Step(moved, 100.0 * done - 0.1 * force.astype(float) ** 2, done)

    def _thrust(self, state: Array, force: Array) -> tuple[Array, Array]:
        slope = 0.0025 * np.cos(3 * state[:, 0], dtype=float)
        return self._drive(state, force.clip(-1, 1) * self._env.power - slope.astype(np.float32))


EQUATIONS: dict[str, type[Pendulum | MountainCar]] = {
    "pendulum": Pendulum,
    "mountain car": MountainCar,
    "continuous mountain car": ContinuousMountainCar,
}
