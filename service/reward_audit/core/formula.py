"""A short formula for a reward, up to shaping: r ≈ wᵀφ(s, a) + γ (1 - done) Φ(s') - Φ(s).

Shaping is projected out of the reward and of every candidate; terms are then chosen greedily.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import torch

from reward_audit.core.features import CONSTANT, Monomial, WeightedSum, evaluate
from reward_audit.core.intervals import Estimate, from_products
from reward_audit.core.split import deal
from reward_audit.core.transitions import Array, Batch
from reward_audit.core.unshaping import ShapingSpace, rms
from reward_audit.core.variables import Variables

MAX_TERMS = 12
MAX_CANDIDATES = 1000
GOOD_FIT = 0.8
MOSTLY_CONSTANT = 0.01
BLOCK = 128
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
    """`curve[k]` is the held-out R² with k + 1 terms. Terms come largest share first."""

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
    """Monomials up to degree 3, or of the highest degree that stays within the limit."""
    width, binary = len(variables.names), variables.indicators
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


def fit_formula(
    target: Array,
    data: Batch,
    variables: Variables,
    space: ShapingSpace,
    seed: int,
    device: torch.device,
) -> Formula:
    """`target` is the reward on `data`, with the shapings of `space` already removed."""
    features = candidates(variables)
    row = np.asfortranarray(variables(data)) if len(features) > 1 else np.zeros((len(data), 0))
    usable, design = _unshaped(features, row, space, target)
    fit, choose, report = _grams(design, space.groups, seed, device)
    degrees = np.array([len(feature.factors) for feature in usable])

    def varying(gram: Array) -> float:
        """Fit is measured against this share, since a large constant is easy to explain."""
        rest = _unexplained(gram, gram, [0]) if CONSTANT in usable[:1] else 1.0
        return max(rest, MOSTLY_CONSTANT)

    def left(gram: Array, terms: list[int]) -> float:
        return _unexplained(fit, gram, terms) / varying(gram)

    if not (path := _search(fit, degrees, FLOOR * varying(fit))):
        return Formula((), 0.0, (), len(features))

    prices = [math.log(left(choose, terms) + FLOOR) + TERM_PRICE * len(terms) for terms in path]
    best = int(np.argmin(prices))
    curve = tuple(max(0.0, 1 - left(report, terms)) for terms in path)
    terms = weigh([usable[i] for i in path[best]], target, row, space, curve[best], seed)
    return Formula(terms, curve[best], curve, len(features))


def weigh(
    features: list[Monomial], target: Array, row: Array, space: ShapingSpace, r2: float, seed: int
) -> tuple[Term, ...]:
    """Least-squares weights, with shares that sum to `r2`. What is all shaping gets none."""
    raw = evaluate(features, row)
    values = space.remove(raw)
    sizes = np.sqrt(np.square(values).mean(axis=0))
    real = sizes > 1e-5 * np.sqrt(np.square(raw).mean(axis=0))
    gains = real / np.where(real, sizes, 1)

    def weights(gram: Array) -> Array:
        solved = np.linalg.pinv(gram[..., :-1, :-1], hermitian=True) @ gram[..., :-1, -1:]
        return np.asarray(solved[..., 0] * gains)

    estimates = from_products(
        np.column_stack([values * gains, target]), space.groups, weights, seed
    )
    power = np.square(sizes * [estimate.value for estimate in estimates])
    shares = r2 * power / max(power.sum(), 1e-300)
    return tuple(sorted(map(Term, features, estimates, shares.tolist()), key=lambda t: -t.share))


def _unshaped(
    features: list[Monomial], row: Array, space: ShapingSpace, target: Array
) -> tuple[list[Monomial], Array]:
    """The candidates that are not all shaping, at unit size, with the target as a last column."""
    design = np.empty((len(row), len(features) + 1), np.float32, order="F")
    usable: list[Monomial] = []
    for start in range(0, len(features), BLOCK):
        block = features[start : start + BLOCK]
        values = evaluate(block, row)
        rest = space.remove(values)
        before, after = (np.sqrt(np.einsum("ij,ij->j", v, v) / len(row)) for v in (values, rest))
        keep = np.flatnonzero(after > 1e-5 * before)
        design[:, len(usable) : len(usable) + len(keep)] = rest[:, keep] / after[keep]
        usable += [block[i] for i in keep]
    design[:, len(usable)] = target / (rms(target) or 1.0)
    return usable, design[:, : len(usable) + 1]


def _grams(design: Array, groups: Array | None, seed: int, device: torch.device) -> list[Array]:
    """The design's products over the episodes to fit, choose and report on; a table is each."""

    def gram(rows: Array) -> Array:
        total = torch.zeros((design.shape[1],) * 2, dtype=torch.float64, device=device)
        for chunk in np.array_split(rows, len(rows) // 4096 + 1):
            values = torch.as_tensor(design[chunk], device=device).double()
            total.addmm_(values.T, values)
        return total.cpu().numpy()

    if groups is None:
        return [gram(np.arange(len(design)))] * 3
    part = deal(np.bincount(groups), np.random.default_rng(seed))[groups]
    return [gram(np.flatnonzero(part == k)) for k in range(3)]


def _unexplained(fit: Array, held_out: Array, terms: list[int]) -> float:
    weights = np.linalg.lstsq(fit[np.ix_(terms, terms)], fit[terms, -1])[0]
    residual, at = np.append(-weights, 1), [*terms, -1]
    squares = float(residual @ held_out[np.ix_(at, at)] @ residual)
    return max(squares, 0.0) / held_out[-1, -1] if held_out[-1, -1] > 0 else 1.0


def _search(gram: Array, degrees: Array, floor: float) -> list[list[int]]:
    """The best terms found for each length: add one, then swap while that helps.

    A longer formula often shows what a shorter one should have been, so the search also runs back.
    """

    def priced(left: Array | float, degree: Array | int) -> Array:
        return np.asarray(
            np.log(left + floor * (1 + DEGREE_FLOOR * degree)) + DEGREE_PRICE * degree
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
    while gram[-1, -1] > 0 and len(path) < MAX_TERMS:
        if (longer := extended(path[-1] if path else [])) is None:
            break
        path.append(polished(longer))
    for k in reversed(range(len(path) - 1)):
        path[k] = min(path[k], polished(min(without(path[k + 1]), key=price)), key=price)
    return path
