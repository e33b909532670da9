"""Take the shaping out of a reward, so that what is left can be compared and explained.

It takes two steps. Probing the model cancels whatever potential shaped it, exactly, but may add
one of its own. Projection then removes all that a broad family of potentials can explain.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.linalg import splu

from reward_audit.core.convex import whitening
from reward_audit.core.exact import shaping_matrix
from reward_audit.core.potentials import MAX_BASIS, PolynomialBasis, Probe, in_chunks, shaping_along
from reward_audit.core.transitions import Array, Batch, Episodes, Reward, Table

RIDGES = 96
ROWS_PER_POTENTIAL = 10
# Models compute in float32; what is this much smaller than their output is rounding.
ROUNDING = 1e-5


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
    def of(cls, probe: Probe, data: Batch, rewards: Array, gamma: float) -> "Canonical":
        leaving, arriving = probe(data.path), probe.arriving(data.path)
        noise = ROUNDING * rms(rewards)
        if not (np.isfinite(leaving).all() and np.isfinite(arriving).all()):
            return cls(rewards, None, noise)  # The model cannot answer impossible transitions.
        noise = max(noise, ROUNDING * rms(leaving))
        state_part = arriving + gamma * leaving
        return cls(
            rewards + shaping_along(leaving, data, gamma),
            state_part - state_part.mean() if state_part.std() > noise else None,
            noise,
        )


class ShapingSpace:
    """The shapings of some rows: by any table of discrete states, else by smooth potentials."""

    def __init__(
        self, data: Batch, gamma: float, seed: int, device: torch.device, *rewards: Canonical
    ) -> None:
        self.root_weights = (
            np.sqrt(data.probability) if isinstance(data, Table) else np.ones(len(data))
        )
        self.groups = data.episode if isinstance(data, Episodes) else None
        if data.discrete_states:
            self._project = _onto_tables(data, gamma, self.root_weights)
        else:
            extra = [r.state_part for r in rewards if r.state_part is not None]
            self._project = _onto_smooth(data, gamma, seed, device, extra)

    def without(self, residual: Array) -> "ShapingSpace":
        """The space that also holds every multiple of a reward, given as its residual."""
        unit, wider = residual[:, None] / np.linalg.norm(residual), copy(self)
        wider._project = lambda values: self._project(values) + unit @ (unit.T @ values)
        return wider

    def remove(self, values: Array) -> Array:
        """(rows,) or (rows, k) less its nearest shaping, each row times its root weight."""
        weighted = values.reshape(len(values), -1) * self.root_weights[:, None]
        return np.asarray(weighted - self._project(weighted)).reshape(values.shape)


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def is_only_shaping(reward: Canonical, data: Batch, gamma: float) -> bool:
    """Whether a constant potential explains all of it, so that every policy is as good."""
    constant = data.discounts(gamma) - 1
    size = constant @ constant
    rest = reward.values - (constant * (constant @ reward.values) / size if size else 0)
    return rms(rest if data.done.any() else rest - rest.mean()) <= reward.noise


def influence(
    probe: Probe, data: Batch, reward: Reward, gamma: float, seed: int, rows: int = 1000
) -> tuple[Array, Array]:
    """For each observation column, then each action column, how far the reward moves with it.

    A column is swapped for that of another row, in s and s' together. The change in the canonical
    reward is given as its mean square: a column that enters only through shaping gives zero.
    """
    rng = np.random.default_rng(seed)
    # Terminal rows are rare and often carry the whole reward, so some are always taken.
    ends = rng.permutation(np.flatnonzero(data.done))[: rows // 50]
    picked = np.concatenate([rng.integers(len(data), size=rows), ends])
    base, other = data.rows(picked), data.rows(rng.permutation(picked))

    def canonical(batch: Batch) -> Array:
        return np.asarray(reward(batch) + shaping_along(probe(batch.path), batch, gamma))

    def moved(column: int, *roles: int) -> float:
        arrays = [values.copy() for values in base.arrays]
        for role in roles:
            donor = other.arrays[role].reshape(len(base), -1)
            arrays[role].reshape(len(base), -1)[:, column] = donor[:, column]
        change = canonical(Batch(*arrays)) - unchanged
        return float(np.mean(np.square(np.where(np.isfinite(change), change, 0))))

    unchanged = canonical(base)
    return (
        np.array([moved(column, 0, 2) for column in range(data.state[0].size)]),
        np.array([moved(column, 1) for column in range(data.action[0].size)]),
    )


def _onto_tables(data: Batch, gamma: float, root_weights: Array) -> Callable[[Array], Array]:
    states = np.union1d(data.state, data.next_state)
    design = sparse.diags_array(root_weights) @ shaping_matrix(data, states, gamma)
    # The ridge only makes the system solvable where a state's potential is free.
    factor = splu((design.T @ design + 1e-11 * sparse.eye_array(len(states))).tocsc())
    return lambda values: np.asarray(design @ factor.solve(design.T @ values))


def _onto_smooth(
    data: Batch, gamma: float, seed: int, device: torch.device, extra: list[Array]
) -> Callable[[Array], Array]:
    """Quadratics and random tanh ridges, few enough that they cannot fit noise."""
    most = min(MAX_BASIS, len(data) // ROWS_PER_POTENTIAL)
    basis = PolynomialBasis.of(data.path, most)
    rng = np.random.default_rng(seed)
    width, ridges = data.state[0].size, min(RIDGES, max(0, most - basis.size))
    directions = rng.standard_normal((width, ridges)) / np.sqrt(width)
    offsets = rng.standard_normal(ridges)

    def potentials(states: Array) -> Array:
        return np.hstack([basis(states), np.tanh(basis.scale(states) @ directions + offsets)])

    values = np.column_stack([in_chunks(potentials, data.path), *extra])
    design = shaping_along(values, data, gamma)
    if not data.done.any():
        design[:, 0] = 1  # With no terminal state a constant changes nothing, at γ = 1 too.
    on_device = torch.as_tensor(design, device=device)
    axes = on_device @ whitening(on_device, 1e-11)
    axes = axes @ whitening(axes)  # Once more, for the digits that the first pass lost.

    def project(values: Array) -> Array:
        return (axes @ (axes.T @ torch.as_tensor(values, device=device))).cpu().numpy()

    return project
