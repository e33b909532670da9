"""A `gymnasium.Env`. Each lane is an environment of its own, and they are stepped one by one."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import infos, mujoco_envs
from .action_bounds import real_action_space
from .adapter import Adapter, Outcome, Physics, require_one_number
from .errors import Refusal
from .layout import Layout, described
from .moves import stated_moves
from .tensors import Array, device_of, on_device

OLD_API = (
    "The old Gym API cannot be audited: `reset(seed=...)` must return (observation, info), and "
    "`step` (observation, reward, terminated, truncated, info). Port it to Gymnasium, or wrap it "
    "in Shimmy's GymV21CompatibilityV0 or GymV26CompatibilityV0."
)


def name_of(env: Any) -> str:
    return str(env.spec.id if env.spec else type(env.unwrapped).__name__)


def limit_in(spec: Any) -> int | None:
    limit = spec and (spec.kwargs.get("max_episode_steps") or spec.max_episode_steps)
    return int(limit) if limit else None


def stated_time_limit(env: Any) -> int | None:
    """One that was never registered has no spec, but may be wrapped in a TimeLimit."""
    limit, layer = limit_in(env.spec), env
    while not limit and layer is not None:
        limit, layer = vars(layer).get("_max_episode_steps"), vars(layer).get("env")
    return int(limit) if limit else None


class GymnasiumSingle(Adapter):
    @staticmethod
    def takes(env: Any) -> bool:
        return "gymnasium" in sys.modules and isinstance(env, sys.modules["gymnasium"].Env)

    def __init__(self, env: Any, make: Callable[[], Any]) -> None:
        super().__init__(env, make)
        taken = inspect.signature(env.unwrapped.reset).parameters.values()
        if not any(each.name == "seed" or each.kind == each.VAR_KEYWORD for each in taken):
            raise Refusal(f"Its `reset` takes no seed. {OLD_API}")
        self._make, self._envs = make, [env]
        self._watches: dict[int, mujoco_envs.DivergenceWatch] = {}
        self._device = None
        self.name, self.time_limit = name_of(env), stated_time_limit(env)
        self.layout = Layout(described(env.observation_space))
        self.action_space = real_action_space(env)

    def grow(self, count: int) -> None:
        while len(self._envs) < count:
            env = self._make()
            if any(env.unwrapped is each.unwrapped for each in self._envs):
                raise Refusal(
                    "The function must make a new environment at each call; it returned the same "
                    "one twice. Pass something like `lambda: gymnasium.make(...)`."
                )
            self._envs.append(env)

    def reset(self, lanes: Array, seeds: Array, whole: bool) -> Array:
        seen = []
        for lane, seed in zip(lanes.tolist(), seeds.tolist()):
            self.busy_lane = lane
            start = self._envs[lane].reset(seed=seed)
            if not isinstance(start, (tuple, list)) or len(start) != 2:
                raise Refusal(f"Its `reset` returned no `info`. {OLD_API}")
            seen.append(start[0])
            self._watches[lane] = mujoco_envs.DivergenceWatch([self._envs[lane]])
        self._device = device_of(seen[0])
        return self.layout.of_each(seen)

    def step(self, lanes: Array, actions: Array, patterns: tuple[str, ...]) -> Outcome:
        taken = actions.tolist() if actions.ndim == 1 else on_device(actions, self._device)
        rows, told, divergences = [], [], 0
        for lane, action in zip(lanes.tolist(), taken):
            self.busy_lane = lane
            row = self._envs[lane].step(action)
            if len(row) != 5:
                raise Refusal(f"Its `step` returned {len(row)} values. {OLD_API}")
            rows.append(row)
            if patterns:
                told.append(infos.of_one(row[4], patterns))
            divergences += self._watches[lane].new()
        seen, reward, done, truncated, _ = zip(*rows)
        require_one_number(reward[0])
        return Outcome(
            self.layout.of_each(seen),
            _column(reward, float),
            _column(done, bool),
            _column(truncated, bool),
            infos.stacked(told),
            divergences=divergences,
        )

    def physics(self) -> Physics | None:
        return mujoco_envs.physics(self.env)

    def moves(self) -> Array | None:
        return stated_moves(self.env)

    def joints(self, lanes: Array) -> tuple[Array, Array]:
        return mujoco_envs.joints([self._envs[lane] for lane in lanes.tolist()])

    def close(self) -> None:
        for env in self._envs:
            env.close()


def _column(values: tuple[Any, ...], dtype: type) -> Array:
    """Each may be a number, or an array or tensor of one."""
    return np.array([v.item() if hasattr(v, "item") else v for v in values], dtype).reshape(
        len(values)
    )
