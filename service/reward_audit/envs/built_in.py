"""The tasks of `registry.TASKS` as backends: Gymnasium's own, batched where we can."""

import warnings
from functools import cached_property, partial
from typing import Any

import gymnasium as gym
import numpy as np
from msgspec import structs

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Table
from reward_audit.envs import registry
from reward_audit.envs.backend import Backend, Options, SettableEnv
from reward_audit.envs.classic import EQUATIONS
from reward_audit.envs.dynamics import MAX_BATCH, EpisodeBatch, Step, stored
from reward_audit.envs.grid import Grid
from reward_audit.envs.hosts import InProcess
from reward_audit.envs.lane_batch import LaneBatch
from reward_audit.envs.lanes import MAX_ENVS, LanePool
from reward_audit.envs.physics import Divergences, quietly
from reward_audit.envs.registry import BuiltInTask, GymRobot
from reward_audit.envs.robots import Robot, RobotBatch
from reward_audit_client.task_description import TaskDescription

DEFAULT_TIME_LIMIT = 200  # For the few that have none.
gym.register(registry.GRID, entry_point=lambda **kw: Grid(**kw), max_episode_steps=100)


class BuiltIn(Backend):
    def __init__(self, id: str, options: Options) -> None:
        if reason := registry.why_not_allowed(id, options):
            raise InputError("unknown_environment", reason)
        self._id, self._options, self.task = id, options, registry.ENVIRONMENTS[id]
        self._hides_position = bool(options.get(registry.HIDE_POSITION, True))

    @property
    def name(self) -> str:
        return self._id

    @cached_property
    def env(self) -> gym.Env[Any, Any]:
        """One instance, for reading spaces, constants and tables."""
        return self.gymnasium_env()

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self.env.observation_space

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.env.action_space

    @property
    def time_limit(self) -> int:
        return gym.spec(self._id).max_episode_steps or DEFAULT_TIME_LIMIT

    @cached_property
    def description(self) -> TaskDescription:
        """The task's usual one, with what its options change."""
        usual, changes = self.task.description, dict[str, Any]()
        if not self._options.get(registry.END_UNHEALTHY, True):
            changes["ending"] = "never"
        if registry.GRAVITY in self._options:
            changes["good_return"] = None
        if not self._hides_position:
            positions = [f"{axis} position" for axis in "xy"[: self.task.hidden]]
            changes["observation_labels"] = (*positions, *(usual.observation_labels or ()))
            if usual.forward_speed is not None:
                changes["forward_speed"] = usual.forward_speed + len(positions)
        return structs.replace(usual, **changes)

    def batch(
        self, num_envs: int, time_limit: int, divergences: Divergences, info: tuple[str, ...]
    ) -> EpisodeBatch:
        if self.robot and not info:
            return RobotBatch(self.robot, num_envs, divergences)
        if isinstance(self.task.batched, str):
            return EQUATIONS[self.task.batched](self.env.unwrapped, num_envs)
        return LaneBatch(self._pool, num_envs, time_limit, divergences, info)

    @cached_property
    def _pool(self) -> LanePool:
        # Made by a twin, or the pool would keep this one, and so itself, from being collected.
        twin = BuiltIn(self._id, self._options)
        return LanePool(partial(InProcess, twin.gymnasium_env), name=self._id)

    @property
    def max_batch(self) -> int:
        return MAX_BATCH if self.task.batched else MAX_ENVS

    @property
    def has_reward(self) -> bool:
        return self._id != registry.GRID

    @cached_property
    def robot(self) -> Robot | None:
        batched = isinstance(self.task.batched, GymRobot)
        return Robot.of(self.env.unwrapped, self.task, self._options) if batched else None

    @cached_property
    def coarse(self) -> "BuiltIn | None":
        rules = self.task.batched
        if not (self.robot and isinstance(rules, GymRobot) and rules.coarse_substeps):
            return None
        twin = BuiltIn(self._id, self._options)
        twin.env, twin.robot, twin.coarse = (
            self.env,
            self.robot.coarsened(rules.coarse_substeps),
            None,
        )
        return twin

    @property
    def can_set_state(self) -> bool:
        return self.task.state is not None

    def settable_env(self, seed: int, divergences: Divergences) -> SettableEnv:
        env = self.gymnasium_env()
        env.reset(seed=seed)
        return _Settable(env.unwrapped, self.task, self.task.hidden if self._hides_position else 0)

    def gymnasium_env(self) -> gym.Env[Any, Any]:
        options: dict[str, Any] = {registry.TIME_LIMIT: self.time_limit, **self._options}
        try:
            with warnings.catch_warnings(), quietly():
                warnings.filterwarnings("ignore", ".*is out of date")
                env = gym.make(self._id, disable_env_checker=True, **options)
        except (TypeError, ValueError, AssertionError) as error:
            reason = str(error).split(" was raised from")[0]
            raise InputError(
                "invalid_request", f"{self._id} does not take these options: {reason}."
            ) from error
        if isinstance(env.observation_space, gym.spaces.Tuple):
            sizes = np.array([part.n for part in env.observation_space], np.float32)
            box = gym.spaces.Box(np.zeros_like(sizes), sizes - 1)
            return gym.wrappers.TransformObservation(env, lambda o: np.array(o, np.float32), box)
        return env

    def table(self) -> Table:
        """The whole transition table. An outcome that is listed twice becomes one row."""
        env: Any = self.env.unwrapped
        outcomes: dict[tuple[int, int, int, bool], Array] = {}
        for state, actions in env.P.items():
            for action, listed in actions.items():
                for probability, successor, reward, done in listed:
                    if probability > 0:
                        key = (state, action, int(successor), bool(done))
                        seen = outcomes.get(key, np.zeros(2))
                        outcomes[key] = seen + probability * np.array([1, reward])
        state, action, successor, done = np.array(list(outcomes), np.int64).T.copy()
        probability, weighted_reward = np.array(list(outcomes.values())).T
        initial = np.asarray(env.initial_state_distrib, np.float64)
        logged = weighted_reward / probability if self.has_reward else None
        return Table(state, action, successor, done.astype(bool), probability, logged, initial)


class _Settable(SettableEnv):
    """`hidden` is the number of leading positions that a robot's observation leaves out."""

    def __init__(self, env: Any, task: BuiltInTask, hidden: int) -> None:
        self._env, self._task, self._hidden = env, task, hidden

    def place(self, env_ids: Array, observations: Array) -> None:
        env, [observation] = self._env, observations
        if self._task.state == "index":
            env.s = int(observation)
        elif self._task.state == "joints":
            joints = np.append(np.zeros(self._hidden), observation)
            env.set_state(joints[: env.model.nq], joints[env.model.nq :][: env.model.nv])
        else:
            env.state = _with_angles(observation.astype(float), self._task.angles)
            env.steps_beyond_terminated = None

    def step(self, env_ids: Array, actions: Array) -> Step:
        successor, reward, done, _, _ = self._env.step(actions[0])
        return Step(
            stored(np.array([successor])), np.array([reward], float), np.array([done], bool)
        )


def _with_angles(observation: Array, count: int) -> Array:
    """The observation with its first `count` (cos, sin) pairs as angles."""
    cos, sin = observation[: 2 * count].reshape(count, 2).T
    return np.append(np.arctan2(sin, cos), observation[2 * count :])
