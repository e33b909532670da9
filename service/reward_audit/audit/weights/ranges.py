"""The range of one weight within which the outcome stays good, the others held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from reward_audit.audit.weights.pricing import Pricing, Threat, turn, with_weight

DIGITS, HALVINGS = 2, 8


@dataclass(frozen=True, eq=False)
class End:
    """`weight` is the last that is safe, and `threat` takes over at the next, which is `beyond`.

    With no limit those two are None, and `weight` is the furthest that was tried.
    """

    weight: float
    beyond: float | None = None
    threat: Threat | None = None

    @property
    def limit(self) -> float | None:
        return None if self.threat is None else self.weight


def safe_range(pricing: Pricing, term: int) -> tuple[End, End] | None:
    """The range that holds the term's weight, or else the nearest. None if no weight is safe."""
    weights, grid = pricing.terms.weights, _grid(pricing, term)
    threat = cache(lambda weight: pricing.threat(with_weight(weights, term, weight)))
    given = grid.index(weights[term])
    nearest_first = sorted(range(len(grid)), key=lambda k: abs(k - given))
    safe = next((k for k in nearest_first if threat(grid[k]) is None), None)
    return None if safe is None else (_end(grid[safe::-1], threat), _end(grid[safe:], threat))


def with_margin(pricing: Pricing, term: int, low: End, high: End) -> tuple[End, End]:
    """Move each limit inward, though not past the term's own weight, or the two past each other.

    The further weights are from those that behaviours were optimised for, the more they flatter.
    """
    given = float(pricing.terms.weights[term])

    def inward(end: End, side: int) -> float:
        if end.threat is None:
            return end.weight
        share = min(turn(pricing, term, end.weight) / (np.pi / 2), 1)
        share = 1 if end.weight * given < 0 else share  # Nothing was optimised to seek a penalty.
        factor = 1 + (pricing.settings.most_margin - 1) * share
        return rounded(end.weight * factor ** np.sign(end.weight * side))

    least, most = inward(low, 1), inward(high, -1)
    if low.weight <= given <= high.weight:
        least, most = min(least, given), max(most, given)
    return (
        (replace(low, weight=least), replace(high, weight=most)) if least <= most else (low, high)
    )


def rounded(weight: float) -> float:
    """To the digits that a person would put in a config."""
    return float(f"{weight:.{DIGITS}g}") + 0


def _grid(pricing: Pricing, term: int) -> list[float]:
    """Weights of either sign, by doubling: from a term that is drowned to one that drowns all."""
    weights, spreads = pricing.terms.weights, pricing.spreads
    given = float(weights[term])
    if not spreads[term]:
        return [given]
    # At this weight it tells behaviours apart as much as all the others do.
    level = np.delete(np.abs(weights) * spreads, term).sum() / spreads[term]
    unit = abs(given) or level or 1.0
    doublings, reach = round(np.log2((level or unit) / unit)), pricing.settings.doublings
    powers = np.arange(min(doublings, 0) - reach, max(doublings, 0) + reach + 1)
    sizes = [rounded(unit * 2.0**power) for power in powers]
    return sorted({given, 0.0, *sizes, *(-each for each in sizes)})


def _end(outward: list[float], threat: Callable[[float], Threat | None]) -> End:
    """The first of the weights is safe."""
    first = next((k for k, weight in enumerate(outward) if threat(weight)), None)
    if first is None:
        return End(outward[-1])
    inside, outside = outward[first - 1], outward[first]
    for _ in range(HALVINGS):
        middle = rounded((inside + outside) / 2)
        if not min(inside, outside) < middle < max(inside, outside):
            break
        inside, outside = (inside, middle) if threat(middle) else (middle, outside)
    # Where any weight of one sign will do, the limit is zero.
    return End(inside if outside else 0.0, outside, threat(outside))
