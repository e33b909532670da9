"""Features, and rewards that are a weighted sum of a few of them.

A feature is a function of a row of variables: the observation's columns, then the action's.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from reward_audit.core.transitions import Array


@dataclass(frozen=True)
class Monomial:
    """The product of the variables at `factors`; of none, the constant 1."""

    factors: tuple[int, ...]

    def __call__(self, variables: Array) -> Array:
        product = np.ones(len(variables))
        for factor in self.factors:
            product *= variables[:, factor]
        return product

    def name(self, names: Sequence[str], times: str = "*") -> str:
        powers = Counter(self.factors).items()
        return times.join(names[i] + (f"^{p}" if p > 1 else "") for i, p in powers) or "1"


@dataclass(frozen=True)
class Bump:
    """A radial basis function, exp(-|(x - centre) / widths|² / 2), over `factors`."""

    number: int
    factors: tuple[int, ...]
    centre: tuple[float, ...]
    widths: tuple[float, ...]

    def __call__(self, variables: Array) -> Array:
        distance = (variables[:, list(self.factors)] - np.array(self.centre)) / self.widths
        return np.asarray(np.exp(-0.5 * np.square(distance).sum(axis=1)))

    def name(self, names: Sequence[str], times: str = "*") -> str:
        return f"rbf[{self.number}]"


@dataclass(frozen=True)
class Wave:
    """A Fourier basis function, cos(frequencies · x + phase), over `factors`."""

    factors: tuple[int, ...]
    frequencies: tuple[float, ...]
    phase: float

    def __call__(self, variables: Array) -> Array:
        angle = variables[:, list(self.factors)] @ np.array(self.frequencies) + self.phase
        return np.asarray(np.cos(angle))

    def name(self, names: Sequence[str], times: str = "*") -> str:
        terms = zip(self.frequencies, self.factors, strict=True)
        return f"cos({'+'.join(f'{f:.4g}{times}{names[i]}' for f, i in terms)}{self.phase:+.4g})"


@dataclass(frozen=True)
class Squares:
    """Σ (x - centre)² over `factors`: one column, or all those of the action."""

    factors: tuple[int, ...]
    centre: float

    def __call__(self, variables: Array) -> Array:
        return np.asarray(np.square(variables[:, list(self.factors)] - self.centre).sum(axis=1))

    def name(self, names: Sequence[str], times: str = "*") -> str:
        if len(self.factors) > 1:
            return "|action|^2"
        name = names[self.factors[0]]
        return f"({name}{-self.centre:+g})^2" if self.centre else f"{name}^2"


@dataclass(frozen=True)
class Outside:
    """The squared distance of `factors` from the box [low, high], each in its own width."""

    factors: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]
    widths: tuple[float, ...]

    def __call__(self, variables: Array) -> Array:
        used = variables[:, list(self.factors)]
        return np.asarray(np.square((used - used.clip(self.low, self.high)) / self.widths).sum(1))

    def name(self, names: Sequence[str], times: str = "*") -> str:
        return "outside"


@dataclass(frozen=True)
class Bounded:
    """A feature clipped to [low, high], so that no policy can climb it for ever."""

    inner: "Feature"
    low: float
    high: float

    @property
    def factors(self) -> tuple[int, ...]:
        return self.inner.factors

    def __call__(self, variables: Array) -> Array:
        return self.inner(variables).clip(self.low, self.high)

    def name(self, names: Sequence[str], times: str = "*") -> str:
        return self.inner.name(names, times)


Feature: TypeAlias = Monomial | Bump | Wave | Squares | Outside | Bounded
CONSTANT = Monomial(())


def evaluate(features: Sequence[Feature], variables: Array) -> Array:
    """(rows, features), in float64."""
    values = np.empty((len(variables), len(features)), order="F")
    for column, feature in enumerate(features):
        values[:, column] = feature(variables)
    return values


@dataclass(frozen=True)
class WeightedSum:
    """Σ weight · feature, in the data's own units."""

    features: tuple[Feature, ...]
    weights: tuple[float, ...]

    def __call__(self, variables: Array) -> Array:
        return np.asarray(evaluate(self.features, variables) @ np.array(self.weights))
