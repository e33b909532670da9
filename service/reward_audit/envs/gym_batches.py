"""Any Gymnasium environment or vector environment as a batch of episodes, and the way back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.envs.action_bounds import real_action_space
from reward_audit.envs.blame import blaming, require_finite
from reward_audit.envs.dynamics import Dynamics, EpisodeBatch, Step, stored
from reward_audit.envs.host import infos
from reward_audit.envs.physics import Divergences, DivergenceWatch, quietly
from reward_audit.envs.registry import TIME_LIMIT
from reward_audit_client import arrays

AnyEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv[Any, Any, Any]
MAX_ENVS = 32  # Of those that are stepped one by one; each may be costly to hold.


class Spaces:
    """An environment's spaces as a Box or a Discrete each; other observations are flattened."""

    def __init__(self, env: AnyEnv) -> None:
        vector = isinstance(env, VectorEnv)
        self._own: gym.Space[Any] = getattr(
            env, "single_observation_space" if vector else "observation_space"
        )
        self.action: gym.Space[Any] = getattr(
            env, "single_action_space" if vector else "action_space"
        )
        if not _is_plain(self.action):
            raise InputError(
                "invalid_environment",
                f"Actions must be a Box of floats or a Discrete that starts at 0; these are "
                f"{self.action}. Wrap the environment in a gymnasium.ActionWrapper.",
            )
        self.action = real_action_space(env)
        if not self._own.is_np_flattenable:
            raise InputError(
                "invalid_environment",
                f"Observations must have a fixed size; these are {self._own}. Wrap the "
                "environment in a gymnasium.ObservationWrapper.",
            )
        self.parted = self._own if arrays.has_parts(self._own) else None
        self._flatten = not _is_plain(self._own)
        self.observation = gym.spaces.flatten_space(self._own) if self._flatten else self._own
        if isinstance(self._own, gym.spaces.Tuple) and self.parted is None:
            # A dataset keeps the numbers of a tuple of discrete values.
            self._flatten = False
            self.observation = gym.spaces.Box(-np.inf, np.inf, (len(self._own),))

    def states(self, observations: Any) -> Array:
        if self._flatten:
            observations = [gym.spaces.flatten(self._own, each) for each in observations]
        return stored(np.array(list(observations)))


def _is_plain(space: gym.Space[Any]) -> bool:
    if isinstance(space, gym.spaces.Discrete):
        return bool(space.start == 0)
    return isinstance(space, gym.spaces.Box) and space.dtype.kind == "f" and space.shape != ()


def name_of(env: AnyEnv) -> str:
    one = env.unwrapped.envs[0] if isinstance(env.unwrapped, SyncVectorEnv) else env
    return one.spec.id if one.spec else type(one.unwrapped).__name__


def stated_time_limit(env: AnyEnv) -> int | None:
    if isinstance(env.unwrapped, SyncVectorEnv):
        env = env.unwrapped.envs[0]
    spec = (
        env.unwrapped.get_attr("spec")[0] if isinstance(env.unwrapped, AsyncVectorEnv) else env.spec
    )
    limit = spec and (spec.kwargs.get(TIME_LIMIT) or spec.max_episode_steps)
    # An environment that was never registered has no spec, but may be wrapped in a TimeLimit.
    if not limit and isinstance(env, gym.Env) and env.has_wrapper_attr("_max_episode_steps"):
        limit = env.get_wrapper_attr("_max_episode_steps")
    return int(limit) if limit else None


@dataclass(frozen=True)
class EnvSource:
    """Where a batch gets its environments, and where it counts their divergences."""

    name: str
    make: Callable[[], Any]
    spaces: Spaces
    divergences: Divergences
    endless: bool = False  # Its description says that it never terminates.
    info: tuple[str, ...] = ()


class EnvBatch(EpisodeBatch):
    """Separate environments, stepped one by one."""

    def __init__(self, source: EnvSource, num_envs: int, lanes: int = 1) -> None:
        self._source, self._spaces = source, source.spaces
        with quietly(), blaming(source.name, lambda: "as it was made"):
            self._envs = [source.make() for _ in range(-(-num_envs // lanes))]
        if len({id(env) for env in self._envs}) < len(self._envs):
            raise InputError(
                "invalid_environment",
                "The function must make a new environment at each call; it returned the same one "
                "twice. Pass something like `lambda: gymnasium.make(...)`.",
            )
        self._watches: dict[int, DivergenceWatch] = {}
        self._seeds, self._age = np.zeros((2, len(self._envs) * lanes), np.int64)

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        self._seeds[env_ids], self._age[env_ids], seen = seeds, 0, []
        with blaming(self._source.name, lambda: self._where(env_id)):
            for env_id, seed in zip(env_ids.tolist(), seeds.tolist(), strict=True):
                seen.append(self._reset_env(env_id, seed))
            return self._finite(env_ids, self._spaces.states(seen))

    def step(self, env_ids: Array, actions: Array) -> Step:
        taken = actions.tolist() if actions.ndim == 1 else actions.astype(self._spaces.action.dtype)
        self._age[env_ids] += 1
        rows = []
        with quietly(), blaming(self._source.name, lambda: self._where(env_id)):
            for env_id, action in zip(env_ids.tolist(), taken, strict=True):
                rows.append(self._step_env(env_id, action))
            seen, reward, done, truncated, told = zip(*rows, strict=True)
            return Step(
                self._finite(env_ids, self._spaces.states(seen)),
                np.array(reward, float).reshape(len(env_ids)),
                self._as_described(np.array(done, bool)),
                np.array(truncated, bool),
                info=infos.stacked([infos.of_one(each, self._source.info) for each in told]),
            )

    def close(self) -> None:
        with blaming(self._source.name, lambda: "as it was closed"):
            for env in self._envs:
                env.close()

    def _reset_env(self, number: int, seed: int | list[int]) -> Any:
        seen, _ = self._envs[number].reset(seed=seed)
        self._watches[number] = DivergenceWatch(self._envs[number], self._source.divergences)
        return seen

    def _step_env(self, number: int, action: Any) -> Any:
        outcome = self._envs[number].step(action)
        self._watches[number].update()
        return outcome

    def _finite(self, env_ids: Array, states: Array) -> Array:
        return require_finite(self._source.name, states, lambda row: self._where(env_ids[row]))

    def _as_described(self, done: Array) -> Array:
        """Checks of endings are skipped for an endless task, so that claim must be true."""
        if self._source.endless and done.any():
            raise InputError(
                "invalid_task",
                f"The task's `ending` is `never`, but an episode of {self._source.name} "
                "terminated. Say what that means: `failure`, `success` or `mixed`.",
            )
        return done

    def _where(self, env_id: int) -> str:
        moment = f"at step {self._age[env_id]}" if self._age[env_id] else "at the start"
        return f"{moment} of an episode, after reset(seed={self._seeds[env_id]})"


class VectorBatch(EnvBatch):
    """As many vector environments as it takes to have `num_envs` lanes.

    Not every vector environment can reset a single lane. So a lane that ends is left to the
    environment's autoreset, and one that reaches `time_limit` truncates its neighbours with it.
    """

    def __init__(self, source: EnvSource, num_envs: int, lanes: int, time_limit: int) -> None:
        super().__init__(source, num_envs, lanes)
        self._lanes, self._num_envs, self._time_limit = lanes, num_envs, time_limit
        stated = self._envs[0].metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = getattr(self._envs[0].unwrapped, "autoreset_mode", stated)
        total, seen, action = len(self._age), self._spaces.observation, self._spaces.action
        self._state = stored(np.zeros((total, *(seen.shape or ())), seen.dtype))
        self._action = np.zeros((total, *(action.shape or ())), action.dtype)
        self._restarting = np.zeros(total, bool)

    @property
    def resets_singly(self) -> bool:
        return False

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        for number in np.unique(env_ids // self._lanes).tolist():
            given = seeds[env_ids // self._lanes == number]
            if len(given) == len(range(self._num_envs)[self._lanes_of(number)]):
                self._reset_lanes(number, np.resize(given, self._lanes).tolist())
        return self._finite(env_ids, self._state[env_ids])

    def step(self, env_ids: Array, actions: Array) -> Step:
        self._action[env_ids] = actions
        successor, restarted = self._state.copy(), self._restarting[env_ids]
        reward, (done, truncated) = np.zeros(len(successor)), np.zeros((2, len(successor)), bool)
        info: dict[str, Array] = {}
        for number in np.unique(env_ids // self._lanes).tolist():
            lanes = self._lanes_of(number)
            successor[lanes], reward[lanes], done[lanes], truncated[lanes], told = self._step_lanes(
                number
            )
            for key, values in told.items():
                info.setdefault(key, np.zeros((len(done), *values.shape[1:])))[lanes] = values
        info = {key: values[env_ids] for key, values in info.items()}
        states = self._finite(env_ids, successor[env_ids])
        self._age[done | truncated] = 0
        overdue = env_ids[self._age[env_ids] >= self._time_limit] // self._lanes
        cut = truncated[env_ids] | np.isin(env_ids // self._lanes, overdue)
        return Step(
            states, reward[env_ids], self._as_described(done[env_ids]), cut, restarted, info
        )

    def _reset_lanes(self, number: int, seeds: list[int]) -> None:
        env, lanes = self._envs[number], self._lanes_of(number)
        # Only Gymnasium's own vectorisers take a seed for each lane.
        each = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
        self._seeds[lanes] = seeds if each else seeds[0]
        self._age[lanes], self._restarting[lanes] = 0, False
        with blaming(self._source.name, lambda: self._where(lanes.start)):
            seen = self._reset_env(number, seeds if each else seeds[0])
            self._state[lanes] = self._states(env, seen)

    def _step_lanes(self, number: int) -> tuple[Array, Array, Array, Array, dict[str, Array]]:
        """Step one environment: its successors, rewards, terminations and truncations."""
        env, lanes = self._envs[number], self._lanes_of(number)
        self._age[lanes] += ~self._restarting[lanes]
        with quietly(), blaming(self._source.name, lambda: "in a step of its lanes"):
            seen, reward, done, truncated, info = self._step_env(number, self._action[lanes].copy())
            self._state[lanes] = successor = self._states(env, seen)
            ended = np.asarray(done, bool) | np.asarray(truncated, bool)
            usual = {k: v for k, v in info.items() if "final_" not in k}
            told = infos.of_lanes(usual, self._source.info, self._lanes)
            if ended.any() and self._mode == AutoresetMode.SAME_STEP:
                final = infos.of_lanes(info["final_info"], self._source.info, self._lanes)
                told = infos.replaced(told, ended, final)
                successor[ended] = self._spaces.states(info["final_obs"][ended])
            elif ended.any() and self._mode == AutoresetMode.DISABLED:
                self._state[lanes] = self._states(env, env.reset(options={"reset_mask": ended})[0])
        self._restarting[lanes] = ended & (self._mode == AutoresetMode.NEXT_STEP)
        return successor, reward, done, truncated, told

    def _lanes_of(self, number: int) -> slice:
        return slice(number * self._lanes, (number + 1) * self._lanes)

    def _states(self, env: VectorEnv[Any, Any, Any], seen: Any) -> Array:
        return self._spaces.states(iterate(env.observation_space, seen))


class SingleEnv(gym.Env[Any, Any]):
    """Any dynamics as one Gymnasium environment."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.observation_space = dynamics.observation_space
        self.action_space = dynamics.action_space
        self._batch, self._env_ids = dynamics.batch(1), np.arange(1)
        self._limit, self._steps = dynamics.time_limit, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        start = self.np_random.integers(2**31) if seed is None else seed
        return self._batch.reset(self._env_ids, np.array([start]))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._batch.step(self._env_ids, stored(np.array([action])))
        self._steps += 1
        truncated = bool(np.any(step.truncated)) or self._steps >= self._limit
        return step.next_state[0], float(step.reward[0]), bool(step.done[0]), truncated, {}

    def close(self) -> None:
        self._batch.close()
