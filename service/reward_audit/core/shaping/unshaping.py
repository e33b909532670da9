"""Take the shaping out of a reward, so that what is left can be compared and explained.

It takes two steps. Probing the model cancels whatever potential shaped it, exactly, but may add
one of its own. Projection then removes all that a broad family of potentials can explain.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from scipy.linalg.blas import dger
from scipy.sparse.linalg import splu
from torch import Tensor

from reward_audit.core.shaping.convex import whitening
from reward_audit.core.shaping.exact import shaping_matrix
from reward_audit.core.shaping.potentials import (
    CHUNK,
    MAX_BASIS,
    PolynomialBasis,
    Probe,
    in_chunks,
    shaping_along,
)
from reward_audit.core.transitions import Array, Batch, columns

RIDGES = 96
ROWS_PER_POTENTIAL = 10
# Models compute in float32; what is this much smaller than their output is rounding.
ROUNDING = 1e-5
FIELDS = {"state": ("state", "next_state"), "action": ("action",), "previous_action": ("previous",)}


@dataclass(frozen=True, eq=False)
class Canonical:
    """A reward on some rows, the same for every shaping of it up to a constant potential.

    `state_part` is a potential, on `path`, that does not depend on shaping either. For a reward of
    (s, a) it undoes what the probe added, so it belongs among the potentials to project out.
    `noise` is the size of the model's rounding errors.
    """

    values: Array
    state_part: Array | None
    noise: float

    @classmethod
    def unprobed(cls, rewards: Array) -> "Canonical":
        """Rewards as they are, where there is no model to ask."""
        return cls(rewards, None, ROUNDING * rms(rewards))

    @classmethod
    def of(cls, probe: Probe, data: Batch, rewards: Array, gamma: float) -> "Canonical":
        leaving, arriving = probe(data.path), probe.arriving(data.path)
        if not (np.isfinite(leaving).all() and np.isfinite(arriving).all()):
            return cls.unprobed(rewards)  # The model cannot answer impossible transitions.
        noise = ROUNDING * max(rms(rewards), rms(leaving))
        state_part = arriving + gamma * leaving
        return cls(
            rewards + shaping_along(leaving, data, gamma),
            state_part - state_part.mean() if state_part.std() > noise else None,
            noise,
        )


class ShapingSpace:
    """The shapings of `data`: by any table of discrete states, else by smooth potentials.

    Potentials are fitted by least squares on `rows`. Residuals are weighted by the root of each
    row's weight, so that plain dot products of them are means over the data.
    """

    def __init__(
        self,
        data: Batch,
        rows: Array,
        gamma: float,
        seed: int,
        device: torch.device,
        rewards: Sequence[Canonical] = (),
    ) -> None:
        self._rows, self._root_weights = rows, np.sqrt(data.weights)[:, None]
        parts = [each.state_part for each in rewards if each.state_part is not None]
        self._family: _Tables | _Smooth = (
            _Tables(data, rows, gamma)
            if data.discrete_states
            else _Smooth(data, rows, gamma, seed, device, parts)
        )
        self._also = np.zeros((len(rows), 0))

    def without(self, residual: Array) -> "ShapingSpace":
        """The space whose `remove` also takes out any multiple of `residual`, given on `rows`."""
        wider = copy(self)
        if (rest := self.remove(residual / self._root_weights[self._rows, 0])).any():
            wider._also = np.column_stack([self._also, rest / np.linalg.norm(rest)])
        return wider

    def remove(self, values: Array) -> Array:
        """Values on `rows`, as (rows,) or (rows, k), less their nearest shaping."""
        # All of it column by column in memory, as candidates come: mixing orders is slow.
        rest = np.multiply(
            values.reshape(len(values), -1), self._root_weights[self._rows], order="F"
        )
        rest -= self._family.nearest(rest)
        for direction in self._also.T:
            rest = dger(-1.0, direction, direction @ rest, a=rest, overwrite_a=True)
        return np.asarray(rest).reshape(values.shape)

    def remove_everywhere(self, values: Array) -> Array:
        """Values on all the data, as (n,) or (n, k), less the shaping nearest them on `rows`."""
        weighted = values.reshape(len(values), -1) * self._root_weights
        shaping = self._family.extended(weighted[self._rows])
        return np.asarray(weighted - shaping).reshape(values.shape)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def is_only_shaping(reward: Canonical, data: Batch, gamma: float) -> bool:
    """Whether a constant potential explains all of it, so that every policy is as good."""
    constant = data.discounts(gamma) - 1
    size = constant @ constant
    rest = reward.values - (constant * (constant @ reward.values) / size if size else 0)
    return rms(rest if data.done.any() else rest - rest.mean()) <= reward.noise


def influence(
    probe: Probe, data: Batch, roles: Sequence[str], gamma: float, seed: int, rows: int = 500
) -> Array:
    """For each column of each of these parts of a transition, how far the reward moves with it.

    A column is swapped for that of another row, in s and s' together. The change in the canonical
    reward is given as its mean square: a column that enters only through shaping gives zero.
    """
    rng = np.random.default_rng(seed)
    # Terminal rows are rare and often carry the whole reward, so some are always taken.
    ends = rng.permutation(np.flatnonzero(data.done))[: rows // 25]
    picked = np.concatenate([rng.integers(len(data), size=rows), ends])
    base, other = data.rows(picked), data.rows(rng.permutation(picked))

    def cancelling(batch: Batch) -> Array:
        return shaping_along(probe.leaving(batch.path), batch, gamma)

    def moved(role: str, column: int) -> float:
        swapped = {}
        for name in FIELDS[role]:
            swapped[name] = getattr(base, name).copy()
            columns(swapped[name])[:, column] = columns(getattr(other, name))[:, column]
        batch = replace(base, **swapped)
        change = probe.reward(batch) - paid
        if role == "state":  # A potential is of the state alone.
            change = change + cancelling(batch) - cancelled
        return float(np.mean(np.square(np.where(np.isfinite(change), change, 0))))

    paid, cancelled = probe.reward(base), cancelling(base)
    return np.array([moved(r, k) for r in roles for k in range(getattr(base, r)[0].size)])


class _Tables:
    """A free potential for each state. One that `rows` never visit gets zero."""

    def __init__(self, data: Batch, rows: Array, gamma: float) -> None:
        states = np.union1d(data.state, data.next_state)
        weights = sparse.diags_array(np.sqrt(data.weights))
        self._all = (weights @ shaping_matrix(data, states, gamma)).tocsr()
        self._design = self._all[rows]
        # The ridge only makes the system solvable where a state's potential is free.
        ridge = 1e-11 * sparse.eye_array(len(states))
        self._factor = splu((self._design.T @ self._design + ridge).tocsc())

    def nearest(self, values: Array) -> Array:
        return np.asarray(self._design @ self._factor.solve(self._design.T @ values))

    def extended(self, values: Array) -> Array:
        return np.asarray(self._all @ self._factor.solve(self._design.T @ values))


class _Smooth:
    """Quadratics and random tanh ridges, few enough that they cannot fit noise, and `parts`."""

    def __init__(
        self,
        data: Batch,
        rows: Array,
        gamma: float,
        seed: int,
        device: torch.device,
        parts: list[Array],
    ) -> None:
        self._data, self._rows, self._gamma, self._device = data, rows, gamma, device
        self._parts = np.column_stack([np.zeros((len(data.path), 0)), *parts])
        visited, at = np.unique([data.source[rows], data.target[rows]], return_inverse=True)
        most = min(MAX_BASIS, len(rows) // ROWS_PER_POTENTIAL)
        self._basis = PolynomialBasis.of(data.path[visited], most)
        rng = np.random.default_rng(seed)
        width, ridges = data.state[0].size, min(RIDGES, max(0, most - self._basis.size))
        self._directions = self._tensor(rng.standard_normal((width, ridges)) / np.sqrt(width))
        self._offsets = self._tensor(rng.standard_normal(ridges))

        values = self._potentials(visited)
        source, target = self._tensor(at.reshape(2, -1))
        design = values[target]
        design *= self._tensor(data.discounts(gamma)[rows, None])
        design -= values[source]
        # With no terminal state a constant changes nothing, though at γ = 1 no potential gives it.
        self._free_constant = gamma == 1 and not data.done[rows].any()
        design[:, 0] += self._free_constant
        first = whitening(design, 1e-11)
        axes = design @ first
        second = whitening(axes)  # Once more, for the digits that the first pass lost.
        self._axes, self._to_weights = axes @ second, first @ second

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, device=self._device)

    def _potentials(self, on_path: Array) -> Tensor:
        def blocks(at: Array) -> Tensor:
            z = self._basis.scale.on(self._device, self._data.path[at])
            ridges = torch.addmm(self._offsets, z, self._directions).tanh_()
            return torch.cat([self._basis.of_scaled(z), ridges, self._tensor(self._parts[at])], 1)

        return torch.cat([blocks(on_path[i : i + CHUNK]) for i in range(0, len(on_path), CHUNK)])

    def _coordinates(self, values: Array) -> Tensor:
        return self._axes.T @ self._tensor(values)

    def nearest(self, values: Array) -> Array:
        return (self._coordinates(values).T @ self._axes.T).cpu().numpy().T

    def extended(self, values: Array) -> Array:
        data = self._data
        shaping = np.empty((len(data), values.shape[1]))
        if len(self._rows) < len(data):
            weights = self._to_weights @ self._coordinates(values)
            phi = in_chunks(
                lambda at: (self._potentials(at) @ weights).cpu().numpy(), np.arange(len(data.path))
            )
            constant = self._free_constant * weights[0].cpu().numpy()
            shaping = shaping_along(phi, data, self._gamma) + constant
        shaping[self._rows] = self.nearest(values)
        return shaping
