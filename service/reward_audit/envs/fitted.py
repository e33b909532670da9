"""Dynamics fitted to the data, for when there is no simulator.

A network gives s' - s and whether the episode ends. States stay inside the data's range, and
episodes last only as long as it predicts held-out ones.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from scipy.special import expit

from reward_audit.config import DynamicsSettings
from reward_audit.core import memo
from reward_audit.core.shaping.mlps import ParallelMlps
from reward_audit.core.shaping.potentials import Standardiser
from reward_audit.core.split import content_order, split
from reward_audit.core.transitions import Array, Batch, Episodes, Progress, columns
from reward_audit.envs.dynamics import Dynamics, EpisodeBatch, Kind, Step
from reward_audit.envs.labels import Labels

HUBER = 0.05
HIDDEN, STEPS, BATCH = (128, 128), 2000, 256
MAX_COLUMNS, MIN_ROWS = 128, 1000
MAX_HORIZON = 200
WINDOWS = 256


@dataclass(frozen=True, eq=False)
class _Inputs:
    states: Standardiser
    actions: Standardiser | None
    choices: int

    def __call__(self, state: Array, action: Array) -> Array:
        taken = self.actions(action) if self.actions else columns(action) == np.arange(self.choices)
        return np.hstack([self.states(state), taken], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Fitted(Dynamics):
    data: Episodes
    inputs: _Inputs
    change: Array  # The size of each column's steps.
    layers: tuple[tuple[Array, Array], ...]
    horizon: int = MAX_HORIZON
    names: Labels = ((), ())

    @property
    def kind(self) -> Kind:
        return "fitted"

    @property
    def is_real(self) -> bool:
        return False

    @cached_property
    def observation_space(self) -> gym.spaces.Box:
        return _box(self.data.path)

    @cached_property
    def action_space(self) -> gym.Space[Any]:
        choices = self.inputs.choices
        return gym.spaces.Discrete(choices) if choices else _box(self.data.action)

    @property
    def time_limit(self) -> int:
        return self.horizon

    @cached_property
    def can_terminate(self) -> bool:
        return bool(self.data.done.any())

    @cached_property
    def starts(self) -> Array:
        """The data's own. From a state at full speed, the horizon is too short to stop or turn."""
        return np.asarray(self.data.state[self.data.bounds[content_order(self.data)]])

    @property
    def labels(self) -> Labels:
        return self.names

    def batch(self, num_envs: int) -> EpisodeBatch:
        return _Episodes(self, num_envs)

    def step(self, state: Array, action: Array) -> tuple[Array, Array]:
        """The next states, and whether they are terminal."""
        hidden = self.inputs(state, action)
        for weights, bias in self.layers[:-1]:
            hidden = hidden @ weights + bias
            hidden *= expit(hidden)
        answer = hidden @ self.layers[-1][0] + self.layers[-1][1]
        moved, box = (answer[:, :-1] * self.change).reshape(state.shape), self.observation_space
        successor = np.clip(state + moved, box.low, box.high).astype(np.float32)
        return successor, (answer[:, -1] > 0) & self.can_terminate


class _Episodes(EpisodeBatch):
    def __init__(self, model: Fitted, num_envs: int) -> None:
        self._model, self._starts = model, model.starts
        self._state = np.zeros((num_envs, *self._starts.shape[1:]), np.float32)

    def reset(self, env_ids: Array, seeds: Array) -> Array:
        self._state[env_ids] = self._starts[seeds % len(self._starts)]
        return np.asarray(self._state[env_ids])

    def step(self, env_ids: Array, actions: Array) -> Step:
        successor, done = self._model.step(self._state[env_ids], actions)
        self._state[env_ids] = successor
        return Step(successor, np.zeros(len(env_ids)), done)


def why_not_fitted(data: Episodes) -> str | None:
    if data.state.dtype.kind != "f" or data.state[0].size > MAX_COLUMNS:
        return f"dynamics are fitted to continuous states of at most {MAX_COLUMNS} columns"
    if len(data) < MIN_ROWS:
        return f"fitting dynamics takes {MIN_ROWS:,} transitions"
    if data.discrete_actions and data.action.min() < 0:
        return "discrete actions must count from 0"
    return None


def fit(
    data: Episodes, seed: int, progress: Progress, settings: DynamicsSettings | None = None
) -> Fitted | None:
    """Fit dynamics to the data. None if they do not predict even a few held-out steps."""
    settings = settings or DynamicsSettings()
    parts = split(data, seed)
    held_out = parts.report.data
    known = data.rows(np.append(parts.fit.rows, parts.choose.rows))
    model = _trained(data, known, seed, progress)
    horizon = _horizon(model, held_out, seed, settings.min_explained)
    return replace(model, horizon=horizon) if horizon >= settings.min_horizon else None


def _trained(data: Episodes, known: Batch, seed: int, progress: Progress) -> Fitted:
    choices = int(data.action.max()) + 1 if data.discrete_actions else 0
    actions = None if choices else Standardiser.of(known.action)
    inputs = _Inputs(Standardiser.of(known.state), actions, choices)
    change = columns(known.next_state).astype(np.float64) - columns(known.state)
    size = np.sqrt(np.square(change).mean(axis=0))
    x = torch.as_tensor(inputs(known.state, known.action))
    y = torch.as_tensor(change / np.where(size > 0, size, 1), dtype=torch.float32)
    ended, rng = torch.as_tensor(known.done).float(), np.random.default_rng(seed)
    rows = rng.integers(len(known), size=(min(STEPS, len(known) // 4), BATCH))
    if known.done.any():  # Endings are rare, so each batch is given a few.
        rows[:, :4] = rng.choice(np.flatnonzero(known.done), (len(rows), 4))
    widths = (x.shape[1], *HIDDEN, y.shape[1] + 1)
    network = ParallelMlps(1, widths, (1.0, 1.5), seed, torch.device("cpu"))

    def loss_grad(batch: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
        """The gradient of Huber's loss on the moves, plus the cross-entropy of the endings."""
        moves = ((answers[0, :-1] - y[batch].T) / HUBER).clamp_(-1, 1) / y.shape[1]
        return torch.cat([moves, answers[0, -1:].sigmoid() - ended[batch]])[None] / BATCH

    def train() -> list[Array]:
        network.train(x, torch.as_tensor(rows), loss_grad, progress)
        return [each for layer in network.layers(0) for each in layer]

    found = memo.once(train, "dynamics", x, y, ended, rows, seed)
    layers = tuple(zip(found[::2], found[1::2], strict=True))
    return Fitted(data, inputs, size.astype(np.float32), layers)


def _horizon(model: Fitted, held_out: Episodes, seed: int, min_explained: float) -> int:
    """The most steps over which recorded actions, replayed in it, stay near the recorded states."""
    left = held_out.lengths[held_out.episode] - held_out.step
    rows = np.random.default_rng(seed).permutation(len(held_out))[:WINDOWS]
    state, errors = held_out.state[rows], []
    for step in range(MAX_HORIZON):
        going = left[rows] > step
        if going.sum() < WINDOWS // 16:
            break
        rows, state = rows[going], state[going]
        state, _ = model.step(state, held_out.action[rows + step])
        scale = model.inputs.states
        miss = scale(state) - scale(held_out.next_state[rows + step])
        errors.append(np.square(miss).sum(axis=1).mean() / max(np.count_nonzero(scale.gain), 1))
    unexplained = np.cumsum(errors) / np.arange(1, len(errors) + 1)
    return int(np.argmax(np.append(unexplained, np.inf) > 1 - min_explained))


def _box(values: Array) -> gym.spaces.Box:
    return gym.spaces.Box(values.min(axis=0).astype("f"), values.max(axis=0).astype("f"))
