"""What Fisher's discriminant between two sets of rows is made of, with its covariance shrunk."""

from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Array

SHRINKAGE = 0.5  # Toward the identity. Twin columns then share a weight, and do not cancel.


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


def shrunk_covariance(
    one: Moments, other: Moments, units: Array | None = None
) -> tuple[Array, Array]:
    """Pool two covariances, and shrink that toward the identity: (1 - s) C / (u uᵀ) + s I.

    Returns that (columns, columns), and the `units` u, which by default are the pooled deviations.
    """
    pooled = (one.covariance + other.covariance) / 2
    deviations = np.sqrt(np.diag(pooled).clip(1e-18))
    units = deviations if units is None else units
    shrunk = (1 - SHRINKAGE) * pooled / np.outer(units, units)
    np.fill_diagonal(shrunk, (1 - SHRINKAGE) * np.square(deviations / units) + SHRINKAGE)
    return shrunk, units
