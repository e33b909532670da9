"""A few terms that tell demonstrations from all other behaviour seen: Fisher's discriminant.

With g the gap between the two means and R the pooled correlation, both in pooled deviations, the
weights of the terms c are R[c, c]⁻¹ g[c], and they separate the two by g[c]ᵀ R[c, c]⁻¹ g[c].
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.config import IrlSettings
from reward_audit.core.demonstrations.terms import Term
from reward_audit.core.measures.fisher import Moments, shrunk_covariance
from reward_audit.core.transitions import Array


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

    def __init__(
        self, terms: Sequence[Term], count: int, contrasted: int, settings: IrlSettings
    ) -> None:
        self._count, self._contrasted, self._settings = count, contrasted, settings
        self._proposed = np.array([term.proposed for term in terms])
        numbers: dict[object, int] = {}
        self._twin = np.array([numbers.setdefault(t.feature.inner, len(numbers)) for t in terms])

    def __call__(self, shown: Moments, seen: Moments, gap: Array | None = None) -> Discriminant:
        """Choose greedily, keeping every weight positive. The largest share comes first."""
        related, spread = shrunk_covariance(shown, seen)
        gap = (shown.mean - seen.mean if gap is None else gap) / spread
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
            best = gains.argmax()
            if gains[best] == 0:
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
        beside_plain = self._proposed & self._has_room(chosen)
        return np.where(beside_plain, self._settings.min_proposed_gain, self._settings.min_gain)

    def _open(self, chosen: Array) -> Array:
        allowed = self._proposed | self._has_room(chosen)
        return np.asarray(allowed & ~np.isin(self._twin, self._twin[chosen]))

    def _has_room(self, chosen: Array) -> bool:
        return bool((~self._proposed[chosen]).sum() < self._contrasted)
