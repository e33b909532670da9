"""The changes that a repair may make. Each is an amount times something that a step is paid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.formulas.features import (
    CONSTANT,
    Bounded,
    Bump,
    Feature,
    Monomial,
    Outside,
    Squares,
    WeightedSum,
)
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array
from reward_audit.models.patches import Patch
from reward_audit.models.terms import Terms
from reward_audit_client.resources.repairs import ChangeKind
from reward_audit_client.summaries import number

RAREST = (0, 0.01, 0.1)  # The shares of usual steps that a charge may reach.
MOST_INDICATORS = 200
NEGLIGIBLE = 0.01  # A level within this many deviations of zero is zero.
WIDER = (1.05, 1.5, 2.5)  # A charge that takes back a bonus must cover its rim too.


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
        """What one of it pays, given the values of its feature, its named term or the reward."""
        if self.kind in ("term", "cap", "leaving"):
            return -(self.side * (values - self.knot)).clip(0)
        return values


def charges(variables: Variables, usual: Array, good: Array, idle: Array) -> Iterator[Edit]:
    """Readable terms. The arrays are variables: of the data, good behaviour and idling."""
    indicators = variables.indicators - set(variables.indices("done"))
    for i in sorted(indicators)[:MOST_INDICATORS]:
        yield Edit("term", Monomial((i,)))
    for feature in _measures(variables, good):
        values = feature(usual)
        tiny = NEGLIGIBLE * values.std()
        middles = [np.median(feature(each)) for each in (good, idle)]
        for side in (1, -1):
            rims = side * np.quantile(side * values, 1 - np.array(RAREST))
            for knot in sorted({rounded(k) if abs(k) > tiny else 0.0 for k in (*rims, *middles)}):
                yield Edit("term", feature, knot, side)


def against_bonus(bump: Bump) -> Iterator[Edit]:
    """Charges that take it back."""
    # To a hundredth of a width, so that the words can say where it is.
    digits = [2 - math.floor(math.log10(width)) for width in bump.widths]
    centre = tuple(round(at, n) + 0.0 for at, n in zip(bump.centre, digits, strict=True))
    for factor in WIDER:
        widths = tuple(rounded(factor * width) for width in bump.widths)
        yield Edit("term", replace(bump, centre=centre, widths=widths))


def leaving(variables: Variables, usual: Array) -> Edit:
    used = [i for i in variables.indices("state") if i not in variables.indicators]
    low, high, widths = (f(usual[:, used], axis=0) for f in (np.min, np.max, np.std))
    parts = (tuple(each.tolist()) for each in (low, high, np.where(widths > 0, widths, 1)))
    return Edit("leaving", Outside(tuple(used), *parts))


def _measures(variables: Variables, good: Array) -> Iterator[Feature]:
    states, actions, rates = (
        tuple(i for i in variables.indices(role) if i not in variables.indicators)
        for role in ("state", "action", "action_change")
    )
    yield from (Monomial((i,)) for i in states + actions)
    yield from (Squares((i,), _middle(good[:, i])) for i in states)
    yield from (Squares((i,), 0.0) for i in actions + rates)
    if len(actions) > 1:
        yield Squares(actions, 0.0)


def _middle(values: Array) -> float:
    """The median, or zero where that is as good."""
    middle = float(np.median(values))
    return rounded(middle) if abs(middle) > values.std() / 2 else 0.0


def patch(made: dict[Edit, float], variables: Variables, terms: Terms | None) -> Patch:
    added: dict[Feature, float] = {CONSTANT: 0.0}
    weights, cap = None, np.inf
    for edit, amount in made.items():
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


def in_words(edit: Edit, amount: float, labels: Sequence[str], terms: Terms | None) -> str:
    size = number(abs(amount))
    if edit.kind == "constant":
        return f"Adds {size} to every step" if amount > 0 else f"Takes {size} from every step"
    if edit.kind == "ending":
        return f"{'Pays' if amount > 0 else 'Charges'} {size} for ending"
    if edit.kind == "weight" and terms:
        name, old = terms.names[edit.number], float(terms.weights[edit.number])
        return f"Changes the weight of `{name}` from {number(old)} to {number(old + amount)}"
    if edit.kind == "cap":
        return f"Caps a step's pay at {number(edit.knot)}, which the data's best steps earn"
    if edit.kind == "leaving":
        return f"Charges {size} for each squared deviation by which a state leaves the data's range"
    if isinstance(bump := edit.feature, Bump):
        places = zip(bump.factors, bump.centre, bump.widths, strict=True)
        near = ", ".join(f"{labels[i]} = {at:g} ± {width:g}" for i, at, width in places)
        return f"Charges up to {size}, in a bell curve around {near}"
    what = edit.feature.name(labels, " × ")
    if isinstance(edit.feature, Squares) and (edit.knot, edit.side) == (0, 1):
        return f"Charges {size} × {what}"
    where = f"{'above' if edit.side > 0 else 'below'} {number(edit.knot)}"
    return f"Charges {size} for each unit by which {what} is {where}"


def rounded(value: float) -> float:
    """To what a person would write, so that the words say exactly what was changed."""
    return float(f"{value:.3g}") + 0.0
