"""Bootstrap intervals. Steps of one episode are not independent, so episodes are resampled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv

from reward_audit.core.transitions import Array

RESAMPLES = 400
MAX_GROUPS = 2000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> "Estimate":
        return cls(value, value, value)

    @classmethod
    def around(cls, value: float, drawn: Array) -> "Estimate":
        low, high = np.quantile(drawn, [0.025, 0.975])
        return cls(float(value), float(min(low, value)), float(max(high, value)))

    def spanning(self, other: "Estimate") -> "Estimate":
        """This value, with an interval that holds both."""
        return Estimate(self.value, min(self.low, other.low), max(self.high, other.high))


def resampled_counts(groups: int, seed: int) -> Array:
    """(resamples, groups): how often each group is drawn."""
    return np.random.default_rng(seed).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)


def resampled(values: Array, statistic: Callable[..., Any], seed: int) -> Estimate:
    """A statistic that takes `axis`, such as the median, of one value per episode."""
    draws = np.random.default_rng(seed).choice(values, (RESAMPLES, len(values)))
    return Estimate.around(statistic(values), statistic(draws, axis=1))


def binomial(share: float, trials: float) -> Estimate:
    """Clopper and Pearson's interval, which stays wide where a few trials all agree."""
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, 0.025) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 0.975) if misses > 0 else 1.0
    return Estimate(share, float(low), float(high))


def from_products(
    values: Array, groups: Array | None, statistic: Callable[[Array], Array], seed: int
) -> list[Estimate]:
    """Estimates of a statistic of `valuesᵀ values`, (..., k, k) to (..., outputs).

    With no groups the rows are a whole table, not a sample, and the value is exact.
    """
    point = statistic(values.T @ values)
    if groups is None:
        return [Estimate.exact(float(value)) for value in point]
    label = np.unique(groups, return_inverse=True)[1] % MAX_GROUPS
    products = np.array([[np.bincount(label, a * b) for a in values.T] for b in values.T])
    drawn = statistic(np.einsum("rg,abg->rab", resampled_counts(label.max() + 1, seed), products))
    return [Estimate.around(value, drawn[:, k]) for k, value in enumerate(point)]
