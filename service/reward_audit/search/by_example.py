"""The comparison under a judge that only has examples, and so cannot score what is unlike them."""

from functools import cached_property

import numpy as np

from reward_audit.core.transitions import Array, Episodes
from reward_audit.judges.examples import Examples
from reward_audit.search.behaviours import BASELINES, Behaviour, Source
from reward_audit.search.candidates import Candidates
from reward_audit.search.comparison import Comparison
from reward_audit.search.problem import SearchProblem


class ComparisonByExample(Comparison):
    """What is unlike the examples may be better, so it is a suspect at most.

    Only behaviour that is poor on other grounds can be an exploit: it fails early, never finishes,
    or stands idle.
    """

    def __init__(self, candidates: Candidates, problem: SearchProblem, examples: Examples) -> None:
        super().__init__(candidates, problem)
        self._examples = examples
        self._allowances = np.array([self._allowance(each) for each in candidates.behaviours])

    @cached_property
    def poor(self) -> Array:
        return np.asarray(np.isfinite(self._allowances))

    @property
    def surely_poor(self) -> Array:
        return np.asarray(self._allowances == 0)

    @cached_property
    def good(self) -> Array:
        return np.asarray(super().good & ~self.poor)

    @cached_property
    def reward_gaps(self) -> Array:
        return np.asarray(super().reward_gaps + np.where(self.poor, self._allowances, 0))

    @cached_property
    def suspects(self) -> Array:
        unknown = [self._is_paid_and_unknown(k) for k in range(len(self.candidates))]
        return np.asarray(self.ties | unknown)

    @cached_property
    def _threats(self) -> Array:
        """Preferred episodes are only the best recorded, so likeness to them is no aim."""
        by_likeness = super()._threats & self._examples.ideal
        return np.asarray(self.poor | by_likeness)

    @cached_property
    def _full_gaps(self) -> Array:
        return np.where(self.poor, 1.0, super()._full_gaps)

    def _allowance(self, behaviour: Behaviour) -> float:
        """What is added to a behaviour's margin: infinity, unless it is known to be poor."""
        examples, episodes, poor = self._examples, behaviour.episodes, self.settings.poor
        horizon = self.problem.measurer.horizon
        if behaviour.source is Source.DATA:
            return np.inf
        if examples.must_finish:
            in_time = examples.shown.terminated & (examples.shown.lengths <= horizon)
            return 0.0 if episodes.terminated.mean() < poor * in_time.mean() else np.inf
        slight = self.problem.settings.checks.slight
        idle = behaviour.source in BASELINES or examples.is_still(episodes, slight)
        if examples.ideal and idle and examples.is_unlike(episodes, poor):
            return 0.0
        lasts, wanted = (_lengths(each, horizon) for each in (episodes, examples.shown))
        if examples.ending != "failure" or lasts.mean() > poor * wanted.mean():
            return np.inf
        # A sound reward may pay a late failure about as well as going on.
        forgone = float(np.mean(self.problem.gamma**lasts))
        if forgone >= poor:
            return 0.0
        return 2 * self.settings.tie if forgone >= self.settings.tie else np.inf

    @cached_property
    def _bar(self) -> int:
        """The examples or, since their starts may have been lucky, a good behaviour paid less."""
        shown, returns = int(self.candidates.recorded.argmax()), self.candidates.returns
        lower = self.problem.dynamics.is_real and returns[self.rival] < returns[shown]
        return self.rival if lower else shown

    def _is_paid_and_unknown(self, k: int) -> bool:
        """Whether it is paid better than the examples, and they have nothing to say of it."""
        candidates, examples, settings = self.candidates, self._examples, self.settings
        error = candidates[self._bar].standard_error(candidates[k])
        gain = (candidates.returns[k] - candidates.returns[self._bar] - error) / self.return_unit
        # Demonstrations must be paid better, so against them a tie is enough.
        if candidates.recorded[k] or gain <= (-settings.tie if examples.ideal else 0):
            return False
        episodes = candidates.behaviours[k].episodes
        unlike = (self.poor | self._scores_poorly)[k] and examples.is_unlike(
            episodes, settings.poor
        )
        if unlike and not examples.follows_trend(episodes):
            return True
        return gain > settings.negligible and examples.is_new(episodes, self.problem.gamma)


def _lengths(episodes: Episodes, horizon: int) -> Array:
    """One that was cut short would have gone on."""
    return np.where(episodes.terminated, episodes.lengths.clip(max=horizon), horizon)
