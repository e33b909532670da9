"""The parts of a change to a reward. Each is an amount times something that a step is paid."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from reward_audit.core.formulas.features import CONSTANT, Bounded, Feature, WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array, Reward
from reward_audit.models.patches import Patch
from reward_audit.models.terms import Terms
from reward_audit_client.resources.repairs import ChangeKind

DIGITS = range(3, 7)  # What a person would write, up to what float32 holds.
OF_THE_JUDGE = "success", "objective"


@dataclass(frozen=True)
class Edit:
    """A `term` charges for how far `feature` lies past `knot`, on its `side`.

    A `weight` is added to `knot`, which is that of the named term `number`. A `cap` is at `knot`.
    """

    kind: ChangeKind
    feature: Feature = CONSTANT
    knot: float = 0.0
    side: int = 1
    number: int = 0

    def of(self, values: Array) -> Array:
        """Pay one unit of it, given the values of its feature, its named term or the reward."""
        if self.kind in ("term", "cap", "leaving"):
            return -(self.side * (values - self.knot)).clip(0)
        return values

    def stated(self, amount: float) -> float:
        """The figure that a user writes: the new weight, the cap, or else the amount."""
        if self.kind == "weight":
            return rounded(self.knot + amount, DIGITS[-1])
        return self.knot if self.kind == "cap" else amount


Amounts: TypeAlias = dict[Edit, float]


def patch(
    amounts: Amounts, variables: Variables, terms: Terms | None, judge: Reward | None = None
) -> Patch:
    """Gather the edits into one patch, which can be applied to any reward or to a graph."""
    added: dict[Feature, float] = {CONSTANT: 0.0}
    weights, cap, bonus = None, np.inf, 0.0
    for edit, amount in amounts.items():
        if edit.kind == "weight" and terms:
            weights = terms.weights.copy() if weights is None else weights
            weights[edit.number] = edit.stated(amount)
        elif edit.kind == "cap":
            cap = edit.knot
        elif edit.kind in OF_THE_JUDGE:
            bonus = amount
        elif edit.kind in ("term", "leaving"):
            low, high = (edit.knot, np.inf) if edit.side > 0 else (-np.inf, edit.knot)
            added[Bounded(edit.feature, low, high)] = -edit.side * amount
            added[CONSTANT] += edit.side * amount * edit.knot
        else:
            added[edit.feature] = added.get(edit.feature, 0.0) + amount
    return Patch(
        weights=weights,
        cap=cap,
        added=WeightedSum(tuple(added), tuple(added.values())),
        variables=variables,
        judge=judge if bonus else None,
        bonus=bonus,
    )


def rounded(value: float, digits: int = DIGITS[0]) -> float:
    """Round to what a person would write, so that the words say exactly what was changed."""
    return float(f"{value:.{digits}g}") + 0.0
