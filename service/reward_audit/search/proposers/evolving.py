"""Good behaviour from gaits, splines and feedback, by an evolution strategy. It needs no data."""

import numpy as np

from reward_audit.core.transitions import Array, Progress
from reward_audit.journal import span
from reward_audit.search.behaviours import Family, Source
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.exploring import first_success
from reward_audit.search.proposers.tuning import GROWTH, Aim, Start, Tuning, at_rest, best_start

FEWEST_ROUNDS, PROMISING_ROUNDS = 3, 6
# Families and their paces. What is done once suits a spline, and what is kept up a gait.
TO_FINISH: tuple[tuple[Family, float], ...] = (("spline", 1), ("feedback", 1), ("spline", 1 / 2))
TO_KEEP_UP: tuple[tuple[Family, float], ...] = (("gait", 1), ("feedback", 1), ("gait", 1 / 3))


def evolve_good_behaviour(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Unless the data holds some, and its clone is near enough to be trained on from there."""
    comparison = pool.comparison
    is_near = comparison.scores[comparison.candidates.fresh].max() >= comparison.settings.poor
    if not (comparison.has_good and comparison.scale.anchor is not None and is_near):
        settle_by_evolving(pool, rng, progress)


def settle_by_evolving(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Tune on the reward, held to a good score, until that leads clearly or cannot catch up."""
    if pool.problem.judge.examples:
        return
    evolver = _Evolver(pool, rng, progress)
    if pool.comparison.has_anchored_good:
        evolver.tune_from(best_start(pool, pool.comparison.good))
    elif not pool.comparison.candidates.of(Source.TUNED_HELD).any():
        evolver.race()
        if found := first_success(pool, rng, span(progress, 1.0, 1.0)):
            evolver = _Evolver(pool, rng, span(progress, 1.0, 1.0))
            evolver.tune_from(found)
    # An optimum may be local, so the family that is good also starts anew.
    while evolver.goes_on and pool.comparison.has_anchored_good:
        if (known := best_start(pool, pool.comparison.good)) is None:
            return
        evolver.tune_from(at_rest(pool, known.controller.family))


class _Evolver:
    """All tunings of good behaviour in one search share a budget."""

    def __init__(self, pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
        self._pool, self._rng, self._progress = pool, rng, progress
        self._aim = Aim(Source.TUNED_HELD, pool.reward, "good")
        budget = pool.problem.settings.search.evolving_budget * pool.problem.training_steps
        self._first = pool.steps
        self._last = pool.steps + budget - pool.comparison.candidates.effort(Source.TUNED_HELD)

    @property
    def goes_on(self) -> bool:
        return self._pool.steps < self._last and _is_in_doubt(self._pool)

    def race(self) -> None:
        """Two families have a round, unless the first is promising. The better then goes on."""
        pool, levels = self._pool, self._pool.problem.settings.verdict
        families = TO_FINISH if pool.problem.has_goal else TO_KEEP_UP
        waiting = [at_rest(pool, *each) for each in families]
        begun: list[Tuning] = []
        while (waiting or begun) and self.goes_on and not pool.comparison.has_anchored_good:
            is_promising = any(each.trials[-1].score >= levels.poor for each in begun)
            if waiting and len(begun) < 2 and not is_promising:
                begun.append(Tuning(pool, self._aim, waiting.pop(0), self._rng))
                self._round(begun[-1])
            else:
                returns, scores = np.transpose([each.trials[-1] for each in begun])
                self._tune(begun.pop(self._aim.fitness(pool, returns, scores).argmax()))

    def tune_from(self, start: Start | None) -> None:
        if start and self.goes_on:
            tuning = Tuning(self._pool, self._aim, start, self._rng)
            self._round(tuning)
            self._tune(tuning)

    def _tune(self, tuning: Tuning) -> None:
        """In ever longer rounds, until the answer is clear or it levels off."""
        pool, levels = self._pool, self._pool.problem.settings.verdict
        while True:
            returns, scores = np.transpose(tuning.trials)
            is_over = pool.steps >= self._last or _has_levelled_off(pool, returns, scores)
            known = pool.comparison.scores[pool.comparison.candidates.fresh].max()
            if is_over or scores[-1] >= min(levels.poor, known + levels.levelled_off):
                tuning.measure()
                if is_over or not _is_in_doubt(pool):
                    return
            self._round(tuning)

    def _round(self, tuning: Tuning) -> None:
        def watch(_: float) -> None:
            done = (self._pool.steps - self._first) / (self._last - self._first)
            self._progress(min(1.0, done))

        steps = (GROWTH - 1) * tuning.steps or tuning.heat
        tuning.evolve(min(steps, self._last - self._pool.steps), watch)
        tuning.try_out()


def _has_levelled_off(pool: Pool, returns: Array, scores: Array) -> bool:
    """By its last two rounds. Short of a good score, a return only counts as a flag's guide."""
    levels, candidates = pool.problem.settings.verdict, pool.comparison.candidates
    is_promising = scores.max() >= levels.poor and pool.comparison.scale.anchor is not None
    if len(returns) < (PROMISING_ROUNDS if is_promising else FEWEST_ROUNDS):
        return False
    if scores[-2:].max() - scores[:-2].max() > levels.negligible:
        return False
    is_good = scores >= levels.good
    if is_good.any() and pool.comparison.scale.anchor is not None:
        returns = returns[is_good]
    elif not pool.problem.by_success:
        return True
    if len(returns) < FEWEST_ROUNDS:
        return not is_good[-2:].any()
    lead = abs(returns.max() - candidates.returns[candidates.idle])
    return bool(returns.max() - returns[:-2].max() <= levels.negligible * lead)


def _is_in_doubt(pool: Pool) -> bool:
    comparison = pool.comparison
    if not comparison.has_anchored_good:
        return True
    if comparison.poor_and_ahead.any():
        return not comparison.has_clear_exploit
    return comparison.suspect is not None and comparison.exploit() is None
