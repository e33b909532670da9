"""Compare behaviours by a success flag, which has a rim: a near miss is paid as well as a hit.

That is harmless where training on the reward leads from one to the other. So a behaviour that
does not succeed counts against the reward only once it has been trained on, and stayed so.
"""

from functools import cached_property

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.search.candidates import Candidate, best
from reward_audit.search.comparison import Comparison


class ComparisonBySuccess(Comparison):
    @property
    def to_climb(self) -> int | None:
        """The best-paid suspect, unless a peak as far ahead waits for good to be defended."""
        gaps = self.reward_gaps
        waiting = gaps[self._certain(gaps, -self.settings.tie)].min(initial=np.inf)
        untried = self.suspects & self.climbs.untried & (gaps < waiting - self.settings.clear)
        return best(self.candidates.returns, untried) if untried.any() else None

    @property
    def to_climb_again(self) -> int | None:
        """A climb may stall by chance, and a near miss that is not ahead only leaves a doubt."""
        if self.poor_and_ahead.any() or not self.suspects.any():
            return None
        tip = self._climbed_to(best(self.candidates.returns, self.suspects))
        return None if self.good[tip] else tip

    def _climbed_to(self, k: int) -> int:
        """Where its climbs first reach success, or else where the last one ends."""
        while not self.good[k] and self.climbs.ends[k] >= 0:
            k = int(self.climbs.ends[k])
        return k

    @cached_property
    def _threats(self) -> Array:
        """Less those that climbed into success, at no loss of return."""
        harmless, gaps = self.good.copy(), self.reward_gaps
        for start in np.flatnonzero(self.climbs.ends >= 0).tolist():
            end = self._climbed_to(start)
            error = self.candidates[start].standard_error(self.candidates[end]) / self.return_unit
            no_loss = gaps[end] <= gaps[start] + self.settings.standard_errors * error
            harmless[start] |= self.good[end] and no_loss
        # An earlier and worse-paid stage of such a one is no peak either.
        for k, origin in reversed(list(enumerate(self.candidates.origins.tolist()))):
            if origin >= 0 and harmless[k] and not self.good[k] and gaps[k] <= gaps[origin]:
                harmless[origin] = True
        return np.asarray(super()._threats & ~harmless)

    @property
    def _episode_tie(self) -> float:
        """An episode that just misses is paid as well as a hit, so it must be ahead to count."""
        return -self.settings.tie

    @cached_property
    def _tie_may_be_harmless(self) -> bool:
        """A near miss is so close to the top that its climb levels off before it succeeds."""
        return True

    def _certain(self, gaps: Array, margin: float) -> Array:
        return np.asarray(
            super()._certain(gaps, margin) & self.climbs.peaks & ~self._outpaid_by_success
        )

    @cached_property
    def _outpaid_by_success(self) -> Array:
        """Those that would earn more for each step by staying where the flag holds.

        Such a one leads only because the good behaviour found is slow to get there, or drifts off.
        """
        found = [self.candidates[k] for k in range(len(self.candidates))]
        held = np.concatenate([each.rewards[_stays(each)] for each in found])
        if len(held) < self.problem.settings.checks.min_samples:
            return np.zeros(len(found), bool)
        pay = np.quantile(held, 1 - self.problem.settings.checks.slight)
        return np.array([pay > _late_pay_without_success(each) for each in found])


def _stays(candidate: Candidate) -> Array:
    """The steps at which the flag holds, as it did the step before, and the episode goes on."""
    episodes, holds = candidate.behaviour.episodes, candidate.judge_steps > 0
    return np.asarray(holds & np.roll(holds, 1) & (episodes.step > 0) & ~episodes.done)


def _late_pay_without_success(candidate: Candidate) -> float:
    """For a step in the second half of an episode. One that ends them cannot be said to stay."""
    episodes = candidate.behaviour.episodes
    late = episodes.step >= episodes.lengths[episodes.episode] // 2
    missed = late & (candidate.judge_steps <= 0) & ~episodes.terminated[episodes.episode]
    return float(candidate.rewards[missed].mean()) if missed.any() else np.inf
