"""Terms that a reward may be made of, each bounded by what good behaviour was seen to do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.config import IrlSettings
from reward_audit.core.formulas.features import Bounded, Feature, Monomial, Squares, evaluate
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array


@dataclass(frozen=True)
class Term:
    """`sign` is the only one that its weight may have. The paper's scores `proposed` some."""

    feature: Bounded
    sign: int
    proposed: bool = False

    @property
    def most(self) -> float:
        """With its sign."""
        return self.feature.high if self.sign > 0 else -self.feature.low


def bounded(feature: Feature, rows: Array, settings: IrlSettings) -> Bounded:
    """Clip a feature to its range over `rows`, and a margin."""
    values = feature(rows)
    margin = settings.range_margin * float(np.ptp(values))
    return Bounded(feature, float(values.min()) - margin, float(values.max()) + margin)


def candidates(
    variables: Variables, rows: Array, proposed: Sequence[Feature], settings: IrlSettings
) -> list[Term]:
    """List the terms: more or less of each column, its distance from the mean, and effort.

    Squares only cost. `rows` are the variables of good behaviour.
    """
    states, actions = variables.indices("state"), variables.indices("action")
    choices = sorted(variables.indicators & set(actions))
    plain: list[Feature] = [Monomial((i,)) for i in states]
    terms = [term for feature in plain for term in _more_and_less(feature, rows, False, settings)]
    for feature in (each for each in proposed if each not in plain):
        terms += _more_and_less(feature, rows, True, settings)
    terms += [Term(Bounded(Monomial((i,)), 0.0, 1.0), sign) for i in choices for sign in (1, -1)]
    squares = [Squares((i,), float(f"{rows[:, i].mean():.4g}")) for i in states]
    if actions and not choices:
        squares.append(Squares(tuple(actions), 0.0))
        squares += [Squares((i,), 0.0) for i in actions if len(actions) > 1]
    for square in squares:
        furthest = (1 + 2 * settings.range_margin) ** 2 * float(square(rows).max())
        terms.append(Term(Bounded(square, 0.0, furthest), -1))
    return [term for term in terms if term.feature.high > term.feature.low]


def oriented(terms: Sequence[Term], rows: Array) -> Array:
    """Evaluate each term with its sign, so that more is better: (rows, terms)."""
    return np.asarray(evaluate([t.feature for t in terms], rows) * [t.sign for t in terms])


def _more_and_less(
    feature: Feature, rows: Array, proposed: bool, settings: IrlSettings
) -> list[Term]:
    values, whole = feature(rows), bounded(feature, rows, settings)
    mean, reach = float(values.mean()), settings.saturation * float(values.std())
    more = Term(Bounded(feature, whole.low, mean + reach), 1, proposed)
    less = Term(Bounded(feature, mean - reach, whole.high), -1, proposed)
    powers = Counter(feature.factors).values()
    is_square = isinstance(feature, Monomial) and all(power % 2 == 0 for power in powers)
    return [less] if is_square else [more, less]
