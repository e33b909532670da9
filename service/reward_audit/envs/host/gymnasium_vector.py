"""A `gymnasium.vector.VectorEnv`.

Not every one can reset a single lane, so a lane that ends is left to the environment's autoreset.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import infos, mujoco_envs
from .action_bounds import real_action_space
from .adapter import Adapter, Outcome, Physics, require_one_number
from .gymnasium_single import limit_in, name_of, stated_time_limit
from .layout import Layout, described, is_a
from .tensors import Array, device_of, on_device, to_numpy

FINAL_OBSERVATIONS = "final_obs", "final_observation"  # Since Gymnasium 1.1, and before 1.0.
FINAL = (*FINAL_OBSERVATIONS, "final_info")


class GymnasiumVector(Adapter):
    resets_singly = False

    @staticmethod
    def takes(env: Any) -> bool:
        gym = sys.modules.get("gymnasium")
        return gym is not None and isinstance(env, gym.vector.VectorEnv)

    def __init__(self, env: Any, make: Callable[[], Any]) -> None:
        super().__init__(env, make)
        base = env.unwrapped
        self._members = base.envs if is_a(base, "SyncVectorEnv") else []
        if self._members:
            self.name, self.time_limit = name_of(base.envs[0]), stated_time_limit(base.envs[0])
        else:
            spec = base.get_attr("spec")[0] if is_a(base, "AsyncVectorEnv") else env.spec
            self.name, self.time_limit = name_of(env), limit_in(spec)
        self.num_lanes = self._count = int(env.num_envs)
        self.layout = Layout(described(env.single_observation_space))
        self.action_space = real_action_space(env)
        mode = getattr(base, "autoreset_mode", env.metadata.get("autoreset_mode"))
        self._mode = getattr(mode, "value", mode) or "NextStep"
        self._actions: Array | None = None

    def reset(self, lanes: Array, seeds: Array, whole: bool) -> Array:
        if whole:
            # Only Gymnasium's own vectorisers take a seed for each lane.
            each = is_a(self.env.unwrapped, "SyncVectorEnv", "AsyncVectorEnv")
            given = np.resize(seeds, self._count).tolist()
            seen, _ = self.env.reset(seed=given if each else given[0])
            self._states, self._device = self.layout.of_lanes(seen), device_of(seen)
            self._restarting = np.zeros(self._count, bool)
            self._watch = mujoco_envs.DivergenceWatch(self._members or [self.env])
        return np.asarray(self._states[lanes])

    def step(self, lanes: Array, actions: Array, patterns: tuple[str, ...]) -> Outcome:
        if self._actions is None:  # Spare lanes are stepped too, and need valid actions.
            self._actions = np.repeat(actions[:1], self._count, axis=0)
        self._actions[lanes] = actions
        seen, reward, *flags, info = self.env.step(on_device(self._actions.copy(), self._device))
        require_one_number(reward[0])
        done, truncated = (to_numpy(each).astype(bool) for each in flags)
        self._states, ended, restarted = (
            self.layout.of_lanes(seen),
            done | truncated,
            self._restarting,
        )
        successors = self._states.copy()
        usual = {key: value for key, value in info.items() if str(key).lstrip("_") not in FINAL}
        told = infos.of_lanes(usual, patterns, self._count)
        final = next((info[key] for key in FINAL_OBSERVATIONS if key in info), None)
        if ended.any() and final is not None:
            successors[ended] = self._final_states(final, ended)
            told = infos.replaced(told, ended, self._final_info(info["final_info"], patterns))
        elif ended.any() and self._mode == "Disabled":
            self._states = self.layout.of_lanes(self.env.reset(options={"reset_mask": ended})[0])
        self._restarting = ended & (self._mode == "NextStep" and final is None)
        return Outcome(
            successors[lanes],
            to_numpy(reward).astype(float).ravel()[lanes],
            done[lanes],
            truncated[lanes],
            {key: values[lanes] for key, values in told.items()},
            restarted[lanes],
            self._watch.new(),
        )

    def physics(self) -> Physics | None:
        return mujoco_envs.physics(self._members[0]) if self._members else None

    def joints(self, lanes: Array) -> tuple[Array, Array]:
        return mujoco_envs.joints([self._members[lane] for lane in lanes.tolist()])

    def _final_states(self, final: Any, ended: Array) -> Array:
        if isinstance(final, np.ndarray) and final.dtype == object:
            return self.layout.of_each(list(final[ended]))
        return np.asarray(self.layout.of_lanes(final)[ended])

    def _final_info(self, final: Any, patterns: tuple[str, ...]) -> dict[str, Array]:
        if isinstance(final, np.ndarray):
            return infos.stacked([infos.of_one(each or {}, patterns) for each in final])
        return infos.of_lanes(final, patterns, self._count)
