"""An environment of MuJoCo Playground or Brax, whose `reset` and `step` are functions of a state.

They are compiled once, for a fixed number of lanes.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from . import infos
from .adapter import Adapter, Outcome, Physics
from .layout import Layout, box, is_a
from .tensors import Array, to_numpy

CPU_LANES, DEVICE_LANES = 32, 1024
PROBE_STEPS = 5
RANDOMISERS = "DomainRandomizationVmapWrapper", "BraxDomainRandomizationVmapWrapper"
# These batch, count and restart episodes, which is done here so that no last state is lost.
TRAINING_WRAPPERS = (
    *("VmapWrapper", "EpisodeWrapper", "AutoResetWrapper", "BraxAutoResetWrapper", "EvalWrapper"),
    *RANDOMISERS,
)
TERM = "reward/"


class Functional(Adapter):
    @staticmethod
    def takes(env: Any) -> bool:
        bases = {
            f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in type(env).__mro__
        }
        return bool(bases & {"mujoco_playground.MjxEnv", "brax.Env"})

    def __init__(self, env: Any, make: Callable[[], Any]) -> None:
        jax = self._jax = import_module("jax")
        base = env.unwrapped
        stated = dict(getattr(base, "_config", {}))
        super().__init__(self._unwrapped(env, stated), make)
        self.name, self._repeats = type(base).__name__, int(stated.get("action_repeat") or 1)
        if stated.get("episode_length"):
            self.time_limit = -(-int(stated["episode_length"]) // self._repeats)
        usual = CPU_LANES if jax.default_backend() == "cpu" else DEVICE_LANES
        self.num_lanes = self._count = int(stated.get("batch_size") or usual)
        self._start = jax.jit(jax.vmap(lambda seed: self.env.reset(jax.random.PRNGKey(seed))))
        self._advance, self._merge = jax.jit(jax.vmap(self._repeated)), jax.jit(self._merged)
        self._state = self._start(np.arange(self._count, dtype=np.uint32))
        self.layout = Layout(_space(_observed(self._state)))
        self.action_space = box((self.env.action_size,), -1, 1)
        self._term_scale = self._measured_term_scale()

    def reset(self, lanes: Array, seeds: Array, whole: bool) -> Array:
        given, chosen = np.zeros(self._count, np.uint32), np.zeros(self._count, bool)
        given[lanes], chosen[lanes] = seeds, True
        fresh = self._start(given)
        self._state = fresh if whole else self._merge(chosen, fresh, self._state)
        return np.asarray(self.layout.of_lanes(_observed(fresh))[lanes])

    def step(self, lanes: Array, actions: Array, patterns: tuple[str, ...]) -> Outcome:
        taken = np.zeros((self._count, *actions.shape[1:]), np.float32)
        taken[lanes] = actions
        state = self._state = self._advance(self._state, taken)
        told = infos.of_lanes({**state.info, **state.metrics}, patterns, self._count)
        return Outcome(
            self.layout.of_lanes(_observed(state))[lanes],
            to_numpy(state.reward).astype(float)[lanes],
            to_numpy(state.done).astype(bool)[lanes],
            np.zeros(len(lanes), bool),
            {
                k: v[lanes] * (self._term_scale if k.startswith(TERM) else 1)
                for k, v in told.items()
            },
        )

    def physics(self) -> Physics | None:
        base = self.env.unwrapped
        model = getattr(getattr(base, "sys", base), "mj_model", None)
        return None if model is None else Physics(model, float(base.dt) * self._repeats)

    def joints(self, lanes: Array) -> tuple[Array, Array]:
        if hasattr(self._state, "data"):
            qpos, qvel = self._state.data.qpos, self._state.data.qvel
        else:
            qpos, qvel = self._state.pipeline_state.q, self._state.pipeline_state.qd
        return to_numpy(qpos)[lanes], to_numpy(qvel)[lanes]

    def close(self) -> None:
        del self._state

    def _unwrapped(self, env: Any, stated: dict[str, Any]) -> Any:
        """Without the training wrappers, whose settings go into `stated`. Others stay."""
        if "env" not in vars(env):
            return env
        env.env = self._unwrapped(env.env, stated)
        if not is_a(env, *TRAINING_WRAPPERS):
            return env
        if is_a(env, *RANDOMISERS):
            self.notes += ("Its `randomization_fn` was left out: every lane has the same physics.",)
        stated.update(vars(env))
        return env.env

    def _repeated(self, state: Any, action: Any) -> Any:
        """The reward and its terms are summed over the repeats of an action."""
        reward, terms = 0.0, {key: 0.0 for key in state.metrics if key.startswith("reward")}
        for _ in range(self._repeats):
            state = self.env.step(state, action)
            reward += state.reward
            terms = {key: total + state.metrics[key] for key, total in terms.items()}
        return state.replace(reward=reward, metrics={**state.metrics, **terms})

    def _merged(self, chosen: Any, fresh: Any, old: Any) -> Any:
        def pick(new: Any, kept: Any) -> Any:
            if new.shape[:1] != chosen.shape:  # MuJoCo Warp shares some buffers among its lanes.
                return kept
            return self._jax.numpy.where(chosen.reshape(-1, *[1] * (new.ndim - 1)), new, kept)

        return self._jax.tree_util.tree_map(pick, fresh, old)

    def _measured_term_scale(self) -> float:
        """Playground's legged tasks report each term before the sum is multiplied by the step."""
        keys = [key for key in self._state.metrics if key.startswith(TERM)]
        idle, rows = np.zeros((self._count, self.env.action_size), np.float32), []
        for _ in range(PROBE_STEPS if keys else 0):
            self._state = state = self._advance(self._state, idle)
            rows.append(np.array([state.reward, sum(state.metrics[key] for key in keys)]))
        if not rows:
            return 1.0
        (reward, total), dt = np.concatenate(rows, axis=1), float(self.env.dt)
        paid = reward != 0  # The sum is clipped at zero.
        scaled = paid.any() and np.isclose(dt * total, reward, rtol=1e-3)[paid].mean() > 0.5
        return dt if scaled else 1.0


def _observed(state: Any) -> Any:
    """What the policy sees. Beside it, `privileged_state` is for a critic."""
    return state.obs.get("state", state.obs) if isinstance(state.obs, Mapping) else state.obs


def _space(seen: Any) -> Any:
    if isinstance(seen, Mapping):
        return {"kind": "Dict", "parts": [[key, _space(part)] for key, part in seen.items()]}
    return box(seen.shape[1:])
