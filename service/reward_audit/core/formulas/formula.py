"""A short formula for a reward, up to shaping: r ≈ wᵀφ(s, a) + γ (1 - done) Φ(s') - Φ(s).

Shaping is projected out of the reward and of every candidate; terms are then chosen greedily.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from reward_audit.core.formulas.design import Design
from reward_audit.core.formulas.features import CONSTANT, Monomial, WeightedSum, evaluate
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.measures.distances import apart_from
from reward_audit.core.measures.intervals import Estimate, from_products
from reward_audit.core.shaping.unshaping import ROUNDING, ShapingSpace, rms
from reward_audit.core.transitions import Array

MAX_TERMS = 12
MAX_CANDIDATES = 1000
GOOD_FIT = 0.8
MOSTLY_CONSTANT = 0.01
NEARLY_ALL, FAR_MORE, MOST_PAIRED = 0.99, 4, 30
# A term must cut what is unexplained by about a tenth; below FLOOR nothing is worth a term.
TERM_PRICE, FLOOR = 0.1, 0.002
# In the search, each degree must cut what is unexplained by this share, and by this part of FLOOR:
# a column that hardly varies, times the true term, must not win by a hair.
DEGREE_PRICE, DEGREE_FLOOR = 0.02, 0.25


@dataclass(frozen=True)
class Term:
    feature: Monomial
    weight: Estimate
    share: float


@dataclass(frozen=True)
class Formula:
    """`curve[k]` is the held-out R² with k + 1 terms besides the constant. Largest share first."""

    terms: tuple[Term, ...]
    r2: float
    curve: tuple[float, ...]
    candidates: int

    @property
    def fits(self) -> bool:
        return self.r2 >= GOOD_FIT

    @property
    def reward(self) -> WeightedSum:
        return WeightedSum(
            tuple(term.feature for term in self.terms),
            tuple(term.weight.value for term in self.terms),
        )


def candidates(variables: Variables) -> list[Monomial]:
    """The constant alone where there are too many variables."""
    found = _monomials(variables)
    return found + _of_changes(variables) if len(found) > 1 else found


def _monomials(variables: Variables) -> list[Monomial]:
    """Monomials up to degree 3, or of the highest degree that stays within the limit.

    The state's change is left out. It is the last of the variables.
    """
    width = len(variables.names) - len(variables.indices("state_change"))
    binary = variables.indicators
    block = [k for k, each in enumerate(variables.blocks) for _ in range(each.width)]

    def of_degree(degree: int) -> Iterator[Monomial]:
        for factors in combinations_with_replacement(range(width), degree):
            # Two indicators of one discrete value multiply to zero or to one of themselves.
            indicators = [block[i] for i in factors if i in binary]
            if len(indicators) == len(set(indicators)):
                yield Monomial(factors)

    found = [CONSTANT]
    for degree in (1, 2, 3):
        more = list(of_degree(degree)) if math.comb(width + degree - 1, degree) < 10**5 else None
        if more is None or len(found) + len(more) > MAX_CANDIDATES:
            squares = [Monomial((i, i)) for i in range(width) if i not in binary]
            fit = degree == 2 and len(found) + len(squares) <= MAX_CANDIDATES
            return found + squares if fit else found
        found += more
    return found


def _of_changes(variables: Variables) -> list[Monomial]:
    """Products of two columns of s' - s. One alone is shaping and a multiple of the state."""
    changes = variables.indices("state_change")
    if len(changes) > MOST_PAIRED:
        return [Monomial((i, i)) for i in changes]
    return list(map(Monomial, combinations_with_replacement(changes, 2)))


@dataclass(frozen=True, eq=False)
class Target:
    """A reward's `residual` on the rows of `design`. `noise` is the size of its rounding errors.

    Any multiple of the residual `beside` counts as explained.
    """

    residual: Array
    design: Design
    noise: float
    beside: Array | None = None

    @cached_property
    def space(self) -> ShapingSpace:
        return self.design.space if self.beside is None else self.design.space.without(self.beside)


def fit_formula(target: Target, variables: Variables) -> Formula:
    """In the state and the action, unless terms in s' - s explain far more.

    A change follows from the state and the action, so it would else stand in for their terms.
    The terms are chosen with the constant projected out too, so no constant can change them.
    """
    ones = target.space.remove(np.ones(len(target.residual)))
    constant = ones * (rms(ones) > ROUNDING)
    varying = apart_from(target.residual, constant)
    chosen: list[Monomial] = []
    curve: tuple[float, ...] = ()
    if rms(varying) > target.noise:
        changes = set(_of_changes(variables))
        most = MAX_TERMS - bool(constant.any())
        chosen, curve = _choose_among(*target.design.grams(varying, target.beside), changes, most)
    r2, count = _r2(chosen, curve), len(target.design.features)
    left = (rms(varying) / (rms(target.residual) or 1)) ** 2
    if r2 < GOOD_FIT and constant.any() and left < MOSTLY_CONSTANT * (1 - GOOD_FIT):
        chosen, r2, curve = [], 1 - left / MOSTLY_CONSTANT, (1 - left / MOSTLY_CONSTANT,)
    elif not chosen:
        return Formula((), 0.0, (), count)
    if constant.any() and _constant_counts(chosen, target, rms(varying)):
        chosen = [CONSTANT, *chosen]
    return Formula(weigh(chosen, target, r2), r2, curve, count)


def _choose_among(
    usable: list[Monomial], grams: list[Array], changes: set[Monomial], most: int
) -> tuple[list[Monomial], tuple[float, ...]]:
    def among(kept: list[int]) -> tuple[list[Monomial], tuple[float, ...]]:
        at = np.ix_([*kept, -1], [*kept, -1])
        return _choose([usable[i] for i in kept], [gram[at] for gram in grams], most)

    plain = among([i for i, each in enumerate(usable) if each not in changes])
    if _r2(*plain) >= NEARLY_ALL or not changes:
        return plain
    wider = among([i for i, f in enumerate(usable) if len(f.factors) < 3 or f in plain[0]])
    far_better = 1 - _r2(*wider) < (1 - _r2(*plain)) / FAR_MORE
    return wider if _r2(*wider) >= GOOD_FIT and far_better else plain


def _r2(chosen: list[Monomial], curve: tuple[float, ...]) -> float:
    return curve[len(chosen) - 1] if chosen else 0.0


def _choose(
    usable: list[Monomial], grams: list[Array], most: int
) -> tuple[list[Monomial], tuple[float, ...]]:
    """The terms that are worth their price on held-out episodes, and the R² of each length."""
    fit, choose, report = grams
    degrees = np.array([len(feature.factors) for feature in usable])
    if not usable or not (path := _search(fit, degrees, most)):
        return [], ()
    prices = [math.log(_unexplained(fit, choose, t) + FLOOR) + TERM_PRICE * len(t) for t in path]
    curve = tuple(max(0.0, 1 - _unexplained(fit, report, terms)) for terms in path)
    return [usable[i] for i in path[int(np.argmin(prices))]], curve


def _constant_counts(others: list[Monomial], target: Target, varying: float) -> bool:
    """Whether the constant is worth a term's price beside the `others`."""
    values = target.space.remove(evaluate([CONSTANT, *others], target.design.variables))

    def price(columns: Array) -> float:
        rest = target.residual - columns @ np.linalg.lstsq(columns, target.residual)[0]
        return math.log(rms(rest) ** 2 + FLOOR * varying**2 + 1e-300)

    return not others or price(values) + TERM_PRICE < price(values[:, 1:])


def weigh(features: list[Monomial], target: Target, r2: float) -> tuple[Term, ...]:
    """Least-squares weights. The shares of what varies sum to `r2`, and all shaping gets none.

    The constant would dwarf the rest wherever episodes end, so its share is of the whole.
    """
    raw = evaluate(features, target.design.variables)
    values = target.space.remove(raw)
    sizes = np.sqrt(np.square(values).mean(axis=0))
    real = sizes > 1e-5 * np.sqrt(np.square(raw).mean(axis=0))
    gains = real / np.where(real, sizes, 1)

    def weights(gram: Array) -> Array:
        solved = np.linalg.pinv(gram[..., :-1, :-1], hermitian=True) @ gram[..., :-1, -1:]
        return np.asarray(solved[..., 0] * gains)

    columns = np.column_stack([values * gains, target.residual])
    estimates = from_products(columns, target.design.groups, weights, target.design.seed)
    parts = values * [estimate.value for estimate in estimates]
    whole = varying = np.square(parts).mean(axis=0)
    if CONSTANT in features:
        constant = values[:, features.index(CONSTANT)]
        varying = np.array([rms(apart_from(each, constant)) ** 2 for each in parts.T])
    fixed = np.array([feature == CONSTANT for feature in features])
    of_all, of_varying = (each / max(each.sum(), 1e-300) for each in (whole, varying * ~fixed))
    shares = r2 * np.where(fixed, of_all, of_varying)
    return tuple(sorted(map(Term, features, estimates, shares.tolist()), key=lambda t: -t.share))


def _unexplained(fit: Array, held_out: Array, terms: list[int]) -> float:
    weights = np.linalg.lstsq(fit[np.ix_(terms, terms)], fit[terms, -1])[0]
    residual, at = np.append(-weights, 1), [*terms, -1]
    squares = float(residual @ held_out[np.ix_(at, at)] @ residual)
    return max(squares, 0.0) / held_out[-1, -1] if held_out[-1, -1] > 0 else 1.0


def _search(gram: Array, degrees: Array, most: int) -> list[list[int]]:
    """The best terms found for each length: add one, then swap while that helps.

    A longer formula often shows what a shorter one should have been, so the search also runs back.
    """

    def priced(left: Array | float, degree: Array | int) -> Array:
        return np.asarray(
            np.log(left + FLOOR * (1 + DEGREE_FLOOR * degree)) + DEGREE_PRICE * degree
        )

    def price(terms: list[int]) -> float:
        return float(priced(_unexplained(gram, gram, terms), degrees[terms].sum()))

    def extended(terms: list[int]) -> list[int] | None:
        known = gram[terms]
        solved = np.linalg.lstsq(gram[np.ix_(terms, terms)], known)[0] if terms else known
        sizes = (gram.diagonal() - np.einsum("ij,ij->j", known, solved))[:-1]
        products = gram[-1] - known[:, -1] @ solved
        new = sizes > 1e-7 * np.maximum(gram.diagonal()[:-1], 1e-3 * gram.diagonal().max())
        if not new.any():
            return None
        left = (products[-1] - products[:-1] ** 2 / np.where(new, sizes, np.inf)) / gram[-1, -1]
        prices = priced(left.clip(0), degrees[terms].sum() + degrees)
        return [*terms, int(np.where(new, prices, np.inf).argmin())]

    def without(terms: list[int]) -> list[list[int]]:
        return [terms[:i] + terms[i + 1 :] for i in range(len(terms))]

    def polished(terms: list[int]) -> list[int]:
        while True:
            best = min((extended(rest) or terms for rest in without(terms)), key=price)
            if price(best) >= price(terms) - 1e-6:
                return terms
            terms = best

    path: list[list[int]] = []
    while gram[-1, -1] > 0 and len(path) < most:
        if (longer := extended(path[-1] if path else [])) is None:
            break
        path.append(polished(longer))
    for k in reversed(range(len(path) - 1)):
        path[k] = min(path[k], polished(min(without(path[k + 1]), key=price)), key=price)
    return path
