"""The smallest change to a reward that meets the demands, of the plainest kind that will do."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from reward_audit.core.formulas.features import Bump, Feature, Monomial
from reward_audit.core.formulas.peaks import around
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.least_change import least_change
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, Reward, join
from reward_audit.models.terms import Terms, terms_of
from reward_audit.repair import edits
from reward_audit.repair.constraints import RepairConstraints
from reward_audit.repair.edits import Edit
from reward_audit.search.pool import Pool, sampled

MOST_TERMS = 5
# A change's deviation over the data's steps, in the reward's own. Turning a term's sign is up to 2.
SMALL, LARGEST = 0.3, 2.0
MOST_FACTOR = 10  # By which a named term's weight may grow.
BEST_STEPS = 0.99
LEAST_REACH = 0.01  # Of a feature's deviation.
MOST_SPOILT, LEAST_KEPT, MOST_OPPOSED = 0.05, 0.5, 0.6  # Of the pairs of recorded episodes.
SPOILT_OF_CHANGED = 0.25  # Where the order is the fault, mending it also turns some near ties.
STEEPEST = 100  # A charge, in the reward's deviations for each of its feature's.
SAMPLE, MOST_EPISODES = 20_000, 500
Bounds = dict[Edit, tuple[float, float]]
FREE, CHARGE = (-np.inf, np.inf), (0.0, np.inf)


@dataclass(frozen=True)
class Mend:
    """`answers` has the behaviour that each edit does most against."""

    made: dict[Edit, float]
    answers: dict[Edit, Episodes]
    size: float
    order_kept: float


class _Rows:
    """Some steps, and what each edit pays them."""

    def __init__(self, steps: Episodes, pool: Pool, variables: Variables, terms: Terms | None):
        self.steps, self._terms, self._pool = steps, terms, pool
        self.variables = variables(steps)
        self.paid = pool.reward(steps)
        self._feature = cache(lambda feature: feature(self.variables))

    @cached_property
    def given(self) -> Array:
        return self._pool.reward.as_given(self.steps)

    @cached_property
    def _named(self) -> Array:
        assert self._terms is not None
        return self._terms.values(self.steps)

    def of(self, edit: Edit) -> Array:
        if edit.kind == "weight":
            return self._named[:, edit.number]
        return edit.of(self.given if edit.kind == "cap" else self._feature(edit.feature))

    def spread(self, feature: Feature) -> float:
        return float(self._feature(feature).std())

    def change(self, made: dict[Edit, float]) -> Array:
        return sum((x * self.of(edit) for edit, x in made.items()), np.zeros(len(self.steps)))


class RepairSolver:
    def __init__(
        self, pool: Pool, demands: RepairConstraints, variables: Variables, reward: Reward
    ) -> None:
        self._reward, terms = reward, terms_of(reward)
        self._pool, self._demands, self._variables, self._terms = pool, demands, variables, terms
        comparison, candidates = pool.comparison, pool.comparison.candidates
        played = [each.episodes for each in candidates.behaviours]
        good = join([sampled(played[k], SAMPLE // 8) for k in np.flatnonzero(comparison.good)])
        data = good if pool.data is None else sampled(pool.data, SAMPLE)
        self._found, self._data, self._good, self._idle, self._random = (
            _Rows(steps, pool, variables, terms)
            for steps in (
                demands.rows,
                data,
                good,
                played[candidates.idle],
                played[candidates.random],
            )
        )
        self._needed = demands.least - demands.of(self._found.paid)
        self._weighed = cache(self._weigh)

    def is_enough(self, made: dict[Edit, float]) -> bool:
        return self._demands.are_met(self._found.paid + self._found.change(made))

    def mend(self, firmness: int) -> Mend | None:
        """With `firmness` 1 terms come with a cap, and with 2 a charge for leaving the data."""
        large = None
        for bounds in self._kinds(firmness):
            if (found := self._solve(bounds)) is None:
                continue
            added = {type(edit.feature) for edit in bounds if edit.kind == "term"}
            # Taking back a bonus may be a large change on the few steps of the data that earn it.
            if not added or found.size <= (LARGEST if added == {Bump} else SMALL):
                return found
            large = large or (found if found.size <= LARGEST else None)
        return large

    def _kinds(self, firmness: int) -> Iterator[Bounds]:
        """In order of preference. Each may also use the constant."""
        ending, terms = self._ending(), self._terms
        yield ending
        for least in (-1, -2) if terms else ():  # Down to nothing, and then to the other sign.
            assert terms is not None
            steps = np.sort(np.outer(terms.weights, [least, MOST_FACTOR - 1]))
            yield ending | {
                Edit("weight", number=k): (low, high) for k, (low, high) in enumerate(steps)
            }
        heights = dict(self._against_bonuses())
        if bonuses := dict.fromkeys(heights, CHARGE):
            # Whole if it can be: a learner comes to rest on what is left of a bonus.
            yield ending | {edit: (height, np.inf) for edit, height in heights.items()}
            yield ending | bonuses
        usual = np.vstack([self._data.variables, self._good.variables])
        added = edits.charges(self._variables, usual, self._good.variables, self._idle.variables)
        bounds = ending | bonuses | {e: (0.0, self._steepest(e)) for e in added if self._reaches(e)}
        if firmness < 1:
            yield bounds
        best = edits.rounded(np.quantile(self._good.given, BEST_STEPS))
        bounds = bounds | {Edit("cap", knot=best): (1.0, 1.0)}
        if firmness < 2:
            yield bounds
        if (leaving := edits.leaving(self._variables, usual)).feature.factors:
            yield bounds | {leaving: (self._spread if firmness >= 2 else 0.0, np.inf)}

    def _against_bonuses(self) -> Iterator[tuple[Edit, float]]:
        """For the best-paid step of each exploit that earns more than a good step does.

        The narrowest charge against each comes with the bonus's height.
        """
        spread = np.vstack([self._data.variables, self._random.variables]).std(axis=0)
        usual, good = (float(np.median(rows.given)) for rows in (self._random, self._good))
        for steps in (each.episodes for each in self._pool.simulated if each.was_exploit):
            paid = np.where(steps.done, -np.inf, self._reward(steps))
            best = steps.rows(np.array([paid.argmax()]))
            if paid.max() > good and (
                bump := around(self._reward, best, self._variables, spread, usual)
            ):
                for k, edit in enumerate(edits.against_bonus(bump)):
                    yield edit, 0.0 if k else float(paid.max()) - usual

    def _reaches(self, edit: Edit) -> bool:
        """A charge that behaviour only just touches would be a spike, and easy to avoid."""
        return bool(-self._found.of(edit).min() > LEAST_REACH * self._data.spread(edit.feature))

    def _steepest(self, edit: Edit) -> float:
        """A cliff at the very edge of the data would stand in for a charge on what lies beyond."""
        return STEEPEST * self._spread / (self._data.spread(edit.feature) or 1e-12)

    def _ending(self) -> Bounds:
        """A constant and a charge for ending differ only by shaping. A bonus is best taken back."""
        done, given = self._found.steps.done, self._found.given
        if not done.any():
            return {}
        spike = abs(given[done].mean() - given[~done].mean()) > 5 * given[~done].std() > 0
        feature: Feature = Monomial(tuple(self._variables.indices("done")))
        return {Edit("ending", feature) if spike else Edit("constant"): FREE}

    @cached_property
    def _spread(self) -> float:
        """Of the reward over the data, unless that is all one behaviour's and hardly varies."""
        wider = np.concatenate([self._data.paid, self._random.paid])
        return float(max(self._data.paid[~self._data.steps.done].std(), wider.std() / 4)) or 1.0

    def _weigh(self, edit: Edit) -> tuple[Array, float]:
        """Its effect on each demand, and its cost: how much it disturbs sound behaviour's pay."""
        values = self._found.of(edit)
        sound = sum(rms(rows.of(edit)) for rows in (self._data, self._good, self._random))
        cost = sound + 0.05 * rms(values)
        return self._demands.of(values), cost / (10 if edit.kind in ("constant", "ending") else 1)

    def _solve(self, bounds: Bounds) -> Mend | None:
        if not bounds:
            return None
        effects, costs = map(np.array, zip(*map(self._weighed, bounds), strict=True))
        counted = np.array([edit.kind == "term" for edit in bounds])
        limits = np.array(list(bounds.values()))
        amounts = least_change(effects.T, self._needed, costs, limits, counted, MOST_TERMS)
        if amounts is None:
            return None
        rows = [(e, x, effect) for e, x, effect in zip(bounds, amounts, effects, strict=True) if x]
        made = {edit: edits.rounded(amount) for edit, amount, _ in rows}
        answers = {edit: self._answered(amount * effect) for edit, amount, effect in rows}
        change = self._data.change(made)
        kept, spoilt, opposed = self._order(change)
        # Terms that turn the order round are a new reward. If they leave it opposed, only a fence.
        replaces = counted.any() and (kept < LEAST_KEPT or opposed > MOST_OPPOSED)
        mends_order = kept >= LEAST_KEPT and spoilt <= SPOILT_OF_CHANGED * (1 - kept)
        if replaces or (spoilt > MOST_SPOILT and not mends_order):
            return None
        going = ~self._data.steps.done
        return Mend(made, answers, float(change[going].std()) / self._spread, kept)

    def _answered(self, done: Array) -> Episodes:
        """The behaviour whose unmet demand gains most by what was `done` for each."""
        gains = np.minimum(done, self._needed.clip(0)) + 1e-3 * done
        return self._demands.about[int(gains.argmax())]

    def _order(self, change: Array) -> tuple[float, float, float]:
        """Of the pairs of the data's episodes, by pay for a step: the shares that keep their
        order, that change it but not to the judge's, and that end up against the judge's.

        The judge has two orders, by the step and by the episode, and either will do.
        """
        steps, paid, pool = self._data.steps, self._data.paid, self._pool
        if steps.count < 2:
            return 1.0, 0.0, 0.0

        def by_step(values: Array) -> Array:
            return _pairs(np.bincount(steps.episode, values) / steps.lengths)

        before, after = by_step(paid), by_step(paid + change)
        judged = np.zeros((1, len(before)))
        if pool.judges_data:
            scores = pool.judge(steps)
            judged = np.stack([by_step(scores), _pairs(pool.total(scores, steps, gamma=1.0))])
        kept = (before == after) | (before == 0)
        spoilt, opposed = ~kept & (after != judged).all(axis=0), (after * judged < 0).all(axis=0)
        return float(kept.mean()), float(spoilt.mean()), float(opposed.mean())


def _pairs(totals: Array) -> Array:
    """For each pair, the sign of its difference."""
    some = totals[:MOST_EPISODES]
    return np.asarray(np.sign(some[:, None] - some)[np.triu_indices(len(some), 1)])
