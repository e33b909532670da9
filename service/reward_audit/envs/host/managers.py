"""A manager-based environment of mjlab or Isaac Lab, with its reward manager's terms in `info`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import infos
from .adapter import Adapter, Outcome, Physics
from .layout import Layout, described
from .tensors import Array, on_device, to_numpy

POLICY_GROUPS = "actor", "policy"


class Managers(Adapter):
    @staticmethod
    def takes(env: Any) -> bool:
        return hasattr(getattr(env, "unwrapped", None), "reward_manager")

    def __init__(self, env: Any, make: Callable[[], Any]) -> None:
        # RSL-RL's wrapper merges the two kinds of ending. It has already bounded the action space.
        super().__init__(env.env if "clip_actions" in vars(env) else env, make)
        base = self._base = env.unwrapped
        spec = getattr(base, "spec", None)
        self.name = spec.id if spec else type(base).__name__
        self.num_lanes, self.time_limit = int(base.num_envs), int(base.max_episode_length)
        groups = base.single_observation_space.spaces
        self._group = next((name for name in POLICY_GROUPS if name in groups), None)
        space = groups[self._group] if self._group else base.single_observation_space
        self.layout, self.action_space = (
            Layout(described(space)),
            described(base.single_action_space),
        )
        if self._group and not self.layout.parted and len(self.layout.shape) == 1:
            self.labels = _labels(base.observation_manager, self._group)
        self._ended = np.zeros(self.num_lanes, bool)

    def reset(self, lanes: Array, seeds: Array, whole: bool) -> Array:
        if whole:
            self._ended[:] = False
            return np.asarray(self._states(self.env.reset(seed=int(seeds[0]))[0])[lanes])
        self._ended[lanes] = True
        return np.asarray(self._restart()[lanes])

    def step(self, lanes: Array, actions: Array, patterns: tuple[str, ...]) -> Outcome:
        if self._ended.any():  # Spare lanes, which would else lie where they fell.
            self._restart()
        taken = np.zeros((len(self._ended), *actions.shape[1:]), np.float32)
        taken[lanes] = actions
        with self._without_resets():
            seen, reward, *flags, extras = self.env.step(on_device(taken, self._base.device))
        done, truncated = (to_numpy(each).astype(bool) for each in flags)
        self._ended = done | truncated
        told = infos.of_lanes(self._info(extras), patterns, len(done)) if patterns else {}
        return Outcome(
            self._states(seen)[lanes],
            to_numpy(reward).astype(float)[lanes],
            done[lanes],
            truncated[lanes],
            {key: values[lanes] for key, values in told.items()},
        )

    def physics(self) -> Physics | None:
        model = getattr(self._base.sim, "mj_model", None)
        return None if model is None else Physics(model, self._base.step_dt)

    def joints(self, lanes: Array) -> tuple[Array, Array]:
        data = self._base.sim.data
        return to_numpy(data.qpos[:])[lanes], to_numpy(data.qvel[:])[lanes]

    @contextmanager
    def _without_resets(self) -> Iterator[None]:
        """`step` resets a lane that ends before it observes it, which loses the last state."""
        usual, self._base._reset_idx = self._base._reset_idx, lambda env_ids: None
        try:
            yield
        finally:
            self._base._reset_idx = usual

    def _restart(self) -> Array:
        env_ids = on_device(np.flatnonzero(self._ended), self._base.device)
        self._ended[:] = False
        return self._states(self._base.reset(env_ids=env_ids)[0])

    def _states(self, seen: Any) -> Array:
        return self.layout.of_lanes(seen[self._group] if self._group else seen)

    def _info(self, extras: dict[str, Any]) -> dict[str, Any]:
        base = self._base
        info = {key: value for key, value in extras.items() if key not in ("log", "final_obs")}
        # The manager keeps each weighted term as a rate, and the reward is that times the step.
        scale = base.step_dt if getattr(base.cfg, "scale_rewards_by_dt", True) else 1.0
        terms = scale * to_numpy(base.reward_manager._step_reward).astype(float)
        for name, values in zip(base.reward_manager.active_terms, terms.T):
            info[f"reward_{name}"] = values
        for name in base.termination_manager.active_terms:
            info[f"termination_{name}"] = base.termination_manager.get_term(name)
        for name in base.command_manager.active_terms:
            term = base.command_manager.get_term(name)
            info[f"command_{name}"] = term.command
            info.update({f"{name}_{key}": values for key, values in term.metrics.items()})
        metrics = getattr(base, "metrics_manager", None)
        for column, name in enumerate(metrics.active_terms if metrics else ()):
            info[f"metric_{name}"] = base.metrics_manager._step_values[:, column]
        return info


def _labels(manager: Any, group: str) -> list[str]:
    widths = [int(np.prod(shape)) for shape in manager.group_obs_term_dim[group]]
    return [
        name if width == 1 else f"{name}[{k}]"
        for name, width in zip(manager.active_terms[group], widths)
        for k in range(width)
    ]
