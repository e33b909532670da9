"""Any Gymnasium environment or vector environment as a batch of episodes, and the way back."""

from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.envs.dynamics import Dynamics, EpisodeBatch, Step, stored
from reward_audit.envs.registry import TIME_LIMIT
from reward_audit.envs.robots import quietly
from reward_audit_client import arrays

AnyEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv[Any, Any, Any]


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


class EnvBatch(EpisodeBatch):
    """One environment for each slot."""

    def __init__(self, make: Callable[[], Any], spaces: Spaces, size: int) -> None:
        with quietly():
            self._envs = [make() for _ in range(size)]
        if len({id(env) for env in self._envs}) < size:
            raise InputError(
                "invalid_environment",
                "The function must make a new environment at each call; it returned the same one "
                "twice. Pass something like `lambda: gymnasium.make(...)`.",
            )
        self._spaces = spaces

    def reset(self, slots: Array, seeds: Array) -> Array:
        pairs = zip(slots, seeds.tolist(), strict=True)
        return self._spaces.states([self._envs[slot].reset(seed=seed)[0] for slot, seed in pairs])

    def step(self, slots: Array, actions: Array) -> Step:
        taken = actions.tolist() if actions.ndim == 1 else actions.astype(self._spaces.action.dtype)
        with quietly():
            rows = [self._envs[slot].step(a)[:4] for slot, a in zip(slots, taken, strict=True)]
        seen, reward, done, truncated = zip(*rows, strict=True)
        paid = np.array(reward, float).reshape(len(slots))
        return Step(
            self._spaces.states(seen), paid, np.array(done, bool), np.array(truncated, bool)
        )

    def close(self) -> None:
        for env in self._envs:
            env.close()


class VectorBatch(EnvBatch):
    """As many vector environments as it takes to give each slot a lane of one."""

    def __init__(self, make: Callable[[], Any], spaces: Spaces, size: int, lanes: int) -> None:
        super().__init__(make, spaces, -(-size // lanes))
        self._lanes, self._size = lanes, size
        stated = self._envs[0].metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._mode = getattr(self._envs[0].unwrapped, "autoreset_mode", stated)
        total, seen, action = len(self._envs) * lanes, spaces.observation, spaces.action
        self._state = stored(np.zeros((total, *(seen.shape or ())), seen.dtype))
        self._action = np.zeros((total, *(action.shape or ())), action.dtype)
        self._restarting = np.zeros(total, bool)

    def reset(self, slots: Array, seeds: Array) -> Array:
        """A lane whose neighbours go on is left to the environment's own autoreset."""
        for number in np.unique(slots // self._lanes):
            env, lanes = self._envs[number], self._lanes_of(number)
            given = seeds[slots // self._lanes == number]
            if len(given) == len(range(self._size)[lanes]):
                own = np.resize(given, self._lanes).tolist()
                # Only Gymnasium's own vectorisers take a seed for each lane.
                each = isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv)
                self._state[lanes] = self._states(env, env.reset(seed=own if each else own[0])[0])
                self._restarting[lanes] = False
        return self._state[slots]

    def step(self, slots: Array, actions: Array) -> Step:
        self._action[slots] = actions
        successor, restarted = self._state.copy(), self._restarting[slots]
        reward, (done, truncated) = np.zeros(len(successor)), np.zeros((2, len(successor)), bool)
        for number in np.unique(slots // self._lanes):
            env, lanes = self._envs[number], self._lanes_of(number)
            with quietly():
                seen, reward[lanes], done[lanes], truncated[lanes], info = env.step(
                    self._action[lanes].copy()
                )
            self._state[lanes] = successor[lanes] = self._states(env, seen)
            if (ended := done[lanes] | truncated[lanes]).any():
                if self._mode == AutoresetMode.SAME_STEP:
                    successor[lanes][ended] = self._spaces.states(info["final_obs"][ended])
                elif self._mode == AutoresetMode.DISABLED:
                    seen = env.reset(options={"reset_mask": ended})[0]
                    self._state[lanes] = self._states(env, seen)
            self._restarting[lanes] = ended & (self._mode == AutoresetMode.NEXT_STEP)
        return Step(successor[slots], reward[slots], done[slots], truncated[slots], restarted)

    def _lanes_of(self, number: int) -> slice:
        return slice(number * self._lanes, (number + 1) * self._lanes)

    def _states(self, env: VectorEnv[Any, Any, Any], seen: Any) -> Array:
        return self._spaces.states(iterate(env.observation_space, seen))


class SingleEnv(gym.Env[Any, Any]):
    """Any dynamics as one Gymnasium environment."""

    def __init__(self, dynamics: Dynamics) -> None:
        self.observation_space = dynamics.observation_space
        self.action_space = dynamics.action_space
        self.batch, self.slot = dynamics.batch(1), np.arange(1)
        self._limit, self._steps = dynamics.time_limit, 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        start = self.np_random.integers(2**31) if seed is None else seed
        return self.batch.reset(self.slot, np.array([start]))[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self.batch.step(self.slot, stored(np.array([action])))
        self._steps += 1
        truncated = bool(np.any(step.truncated)) or self._steps >= self._limit
        return step.next_state[0], float(step.reward[0]), bool(step.done[0]), truncated, {}

    def close(self) -> None:
        self.batch.close()
