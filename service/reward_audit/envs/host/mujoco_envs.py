"""The MuJoCo inside a Gymnasium environment, of whatever version its interpreter has."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .adapter import Physics
from .tensors import Array


class DivergenceWatch:
    """Counts MuJoCo's warnings of a NaN, infinite or huge position, velocity or acceleration."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self._counters = []
        for data in (data for env in envs for data in _held(env, "MjData", "data")):
            kinds = sys.modules["mujoco"].mjtWarning
            first, last = int(kinds.mjWARN_BADQPOS), int(kinds.mjWARN_BADQACC)
            self._counters.append(data.warning.number[first : last + 1])
        self._seen = self._warnings()

    def new(self) -> int:
        """Call it after each step."""
        if not self._counters:
            return 0
        before, self._seen = self._seen, self._warnings()
        return sum(now > then for then, now in zip(before, self._seen))

    def _warnings(self) -> list[int]:
        return [sum(counters.tolist()) for counters in self._counters]


def physics(env: Any) -> Physics | None:
    """It resets and steps `env`, to see how long a step lasts."""
    if not (_held(env, "MjModel", "model") and _held(env, "MjData", "data")):
        return None
    env.reset(seed=0)
    model, data = _held(env, "MjModel", "model")[0], _held(env, "MjData", "data")[0]
    before = data.time
    env.step(env.action_space.sample())
    return Physics(model, max(data.time - before, model.opt.timestep))


def joints(envs: Sequence[Any]) -> tuple[Array, Array]:
    held = [_held(env, "MjData", "data")[0] for env in envs]
    return np.array([data.qpos for data in held]), np.array([data.qvel for data in held])


def _held(env: Any, kind: str, usual_name: str) -> list[Any]:
    """Its attributes of one of MuJoCo's types. The usual one comes first, and may be a property."""
    if "mujoco" not in sys.modules:
        return []
    base, wanted = env.unwrapped, getattr(sys.modules["mujoco"], kind)
    values = [getattr(base, usual_name, None), *vars(base).values()]
    return list({id(value): value for value in values if isinstance(value, wanted)}.values())
