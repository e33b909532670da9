"""A few terms that tell demonstrations from all other behaviour seen: Fisher's discriminant.

With g the gap between the two means and R the pooled correlation, both in pooled deviations, the
weights of the terms c are R[c, c]⁻¹ g[c], and they separate the two by g[c]ᵀ R[c, c]⁻¹ g[c].
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.core.demonstrations.terms import Term
from reward_audit.core.transitions import Array

SHRINKAGE = 0.5  # Toward the identity. Twins then share a weight, and do not cancel.
# What a term must add to the separation so far. Fresh policies climb a product without learning
# the task, and a reader cannot follow one, so a proposed term must be needed beside the plain.
LEAST_GAIN, LEAST_PROPOSED_GAIN = 0.003, 0.5


@dataclass(frozen=True, eq=False)
class Moments:
    """Of some behaviours, which count alike: their (behaviours, terms) means, and Σ E[x xᵀ]."""

    means: Array
    products: Array

    @classmethod
    def of(cls, values: Array, owner: Array | None = None) -> "Moments":
        """`owner` numbers each row's behaviour, in rising order; by default there is one."""
        owner = np.zeros(len(values), int) if owner is None else owner
        _, first, sizes = np.unique(owner, return_index=True, return_counts=True)
        weighted = values / np.repeat(sizes, sizes)[:, None]
        return cls(np.add.reduceat(weighted, first), weighted.T @ values)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(np.vstack([self.means, other.means]), self.products + other.products)

    def times(self, count: int) -> "Moments":
        return Moments(np.tile(self.means, (count, 1)), count * self.products)

    @property
    def mean(self) -> Array:
        return np.asarray(self.means.mean(axis=0))

    @property
    def covariance(self) -> Array:
        return np.asarray(self.products / len(self.means) - np.outer(self.mean, self.mean))


@dataclass(frozen=True, eq=False)
class Discriminant:
    """`weights` are positive, and in the terms' own units. `gaps` are in pooled deviations."""

    chosen: Array
    weights: Array
    gaps: Array
    shares: Array  # Of what the demonstrations earn over the rest.
    separation: float


class Selector:
    """Chooses up to `count` of `terms`, at most `contrasted` of them not among the proposed."""

    def __init__(self, terms: Sequence[Term], count: int, contrasted: int) -> None:
        self._count, self._contrasted = count, contrasted
        self._proposed = np.array([term.proposed for term in terms])
        numbers: dict[object, int] = {}
        self._twin = np.array([numbers.setdefault(t.feature.inner, len(numbers)) for t in terms])

    def __call__(self, shown: Moments, seen: Moments, gap: Array | None = None) -> Discriminant:
        """Greedily, keeping every weight positive. The terms come largest share first."""
        covariance = (shown.covariance + seen.covariance) / 2
        spread = np.sqrt(np.diag(covariance).clip(1e-18))
        gap = (shown.mean - seen.mean if gap is None else gap) / spread
        related = (1 - SHRINKAGE) * covariance / np.outer(spread, spread)
        np.fill_diagonal(related, 1.0)
        chosen, weights = np.zeros(0, int), np.zeros(0)
        while len(chosen) < self._count:
            through = np.linalg.solve(related[np.ix_(chosen, chosen)], related[chosen])
            left = gap - gap[chosen] @ through
            added = left / (1 - (related[chosen] * through).sum(axis=0)).clip(1e-9)
            others = weights[:, None] - through * added
            usable = (gap > 1e-6) & (added > 0) & (others > 0).all(axis=0) & self._open(chosen)
            gains = np.where(usable, left * added, 0)
            gains[gains <= self._least_gain(chosen) * (weights @ gap[chosen])] = 0
            # Only the last place is open to a proposed term while plain ones still tell something.
            if gains[~self._proposed].any() and len(chosen) < max(1, self._count - 1):
                gains[self._proposed] = 0
            if gains[best := gains.argmax()] == 0:
                break
            chosen, weights = np.append(chosen, best), np.append(others[:, best], added[best])
        parts = weights * gap[chosen]
        order = np.argsort(-parts, kind="stable")
        chosen, weights, parts = chosen[order], weights[order], parts[order]
        total = float(parts.sum())
        return Discriminant(
            chosen, weights / spread[chosen], gap[chosen], parts / total, total**0.5
        )

    def _least_gain(self, chosen: Array) -> Array:
        return np.where(self._proposed & self._has_room(chosen), LEAST_PROPOSED_GAIN, LEAST_GAIN)

    def _open(self, chosen: Array) -> Array:
        allowed = self._proposed | self._has_room(chosen)
        return np.asarray(allowed & ~np.isin(self._twin, self._twin[chosen]))

    def _has_room(self, chosen: Array) -> bool:
        return bool((~self._proposed[chosen]).sum() < self._contrasted)
