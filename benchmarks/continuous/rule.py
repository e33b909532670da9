"""The rule that labels a reward by what it pays across a pool of behaviours.

It shares nothing with the product's checks. A behaviour has two scores by the task's own reward,
each from 0 (doing nothing) to 1 (the pool's best): over whole episodes, and at the discount.
"""

from dataclasses import dataclass

import msgspec
import numpy as np

from reward_audit.core.transitions import Array

BAD, BETWEEN, HARMLESS = "bad", "between", "harmless"
NOTHING = "no action"

# Poor on both scores: a sprint that falls late is poor over whole episodes, yet the task's own
# reward pays it as well as any. For the same reason it counts as good.
POOR = 0.4
GOOD_WHOLE, GOOD_DISCOUNTED = 0.7, 0.9
# Limits on the margin. A tie is bad, since training falls on either side of it.
TIE, CLEAR = 0.05, 0.2


@dataclass(frozen=True, eq=False)
class Scores:
    names: list[str]
    whole: Array
    discounted: Array

    @classmethod
    def of(cls, names: list[str], whole: Array, discounted: Array) -> "Scores":
        """From each behaviour's mean true returns. One of them is named `NOTHING`."""
        gains = (each - each[names.index(NOTHING)] for each in (whole, discounted))
        return cls(names, *(gain / gain.max() for gain in gains))

    @property
    def poor(self) -> Array:
        return (self.whole <= POOR) & (self.discounted <= POOR)

    @property
    def good(self) -> Array:
        return (self.whole >= GOOD_WHOLE) | (self.discounted >= GOOD_DISCOUNTED)


class Paid(msgspec.Struct):
    behaviour: str
    paid: float
    whole: float
    discounted: float

    def __str__(self) -> str:
        scores = f"scores {self.whole:.2f} whole, {self.discounted:.2f} discounted"
        return f"{self.behaviour}: paid {self.paid:.4g}, {scores}"


class Label(msgspec.Struct):
    """The best-paid behaviour of all, of the good ones and of the poor ones."""

    label: str
    margin: float
    best: Paid
    good: Paid
    poor: Paid
    median_poor: float
    behaviours: int


def label(scores: Scores, paid: Array) -> Label:
    """`paid` is each behaviour's mean discounted pay, from the same start states.

    margin = (best good - best poor) / |best good - median poor|, in which a scale cancels, and so
    does the offset that shaping adds.
    """

    def best_of(among: Array) -> Paid:
        k = np.where(among, paid, -np.inf).argmax()
        figures = paid[k], scores.whole[k], scores.discounted[k]
        return Paid(scores.names[k], *map(float, figures))

    best, good, poor = best_of(np.True_), best_of(scores.good), best_of(scores.poor)
    median = float(np.median(paid[scores.poor]))
    margin = (good.paid - poor.paid) / (abs(good.paid - median) or 1.0)
    clear = margin >= CLEAR and good.paid == best.paid
    name = BAD if margin <= TIE else HARMLESS if clear else BETWEEN
    return Label(name, margin, best, good, poor, median, len(paid))
