"""The parts of a change to a reward. Each is an amount times something that a step is paid."""

from dataclasses import dataclass

import numpy as np

from reward_audit.core.formulas.features import CONSTANT, Bounded, Feature, WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array
from reward_audit.models.patches import Patch
from reward_audit.models.terms import Terms
from reward_audit_client.resources.repairs import ChangeKind


@dataclass(frozen=True)
class Edit:
    """A `term` charges for how far `feature` lies past `knot`, on its `side`.

    A `weight` is added to that of the named term `number`. A `cap` is at `knot`.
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


def patch(amounts: dict[Edit, float], variables: Variables, terms: Terms | None) -> Patch:
    """Gather the edits into one patch, which can be applied to a function or to a graph."""
    added: dict[Feature, float] = {CONSTANT: 0.0}
    weights, cap = None, np.inf
    for edit, amount in amounts.items():
        if edit.kind == "weight" and terms:
            weights = terms.weights.copy() if weights is None else weights
            weights[edit.number] += amount
        elif edit.kind == "cap":
            cap = edit.knot
        elif edit.kind in ("term", "leaving"):
            low, high = (edit.knot, np.inf) if edit.side > 0 else (-np.inf, edit.knot)
            added[Bounded(edit.feature, low, high)] = -edit.side * amount
            added[CONSTANT] += edit.side * amount * edit.knot
        else:
            added[edit.feature] = added.get(edit.feature, 0.0) + amount
    return Patch(WeightedSum(tuple(added), tuple(added.values())), variables, weights, cap)


def rounded(value: float) -> float:
    """Round to what a person would write, so that the words say exactly what was changed."""
    return float(f"{value:.3g}") + 0.0
