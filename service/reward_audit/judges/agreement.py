"""How a reward agrees with a judge on every row of the evidence, up to shaping and scale."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reward_audit.config import CheckSettings
from reward_audit.core.measures import distances
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.shaping.unshaping import ROUNDING, Canonical, ShapingSpace, rms
from reward_audit.core.transitions import Array, Reward
from reward_audit.evidence.data import GUESSED, Evidence
from reward_audit.evidence.reward import RewardAnalysis, shapings
from reward_audit.judges.difference import Difference, fit_difference
from reward_audit.judges.judge import Kind
from reward_audit_client.resources.checks import OPPOSITE


@dataclass(frozen=True, eq=False)
class Agreement:
    """`ours`, `theirs` and `constant`, a reward of 1, are residuals under `space` on every row."""

    reward: RewardAnalysis
    kind: Kind
    judge_rewards: Array
    judge_canonical: Canonical
    judge_model: Reward | None
    """None for a log, which cannot be asked about other transitions."""
    space: ShapingSpace
    ours: Array
    theirs: Array
    constant: Array

    @classmethod
    def with_log(cls, reward: RewardAnalysis) -> "Agreement | None":
        """Compare with the logged rewards. None if there are none, or they are all shaping."""
        if (logged := reward.evidence.data.logged) is None:
            return None
        return cls._of(reward, Kind.LOG, logged, Canonical.unprobed(logged), None)

    @classmethod
    def with_model(
        cls, reward: RewardAnalysis, kind: Kind, judge: RewardAnalysis
    ) -> "Agreement | None":
        """Compare with another reward. None if that is all shaping on this data."""
        return cls._of(reward, kind, judge.rewards, judge.canonical, judge.model)

    @classmethod
    def _of(
        cls,
        reward: RewardAnalysis,
        kind: Kind,
        rewards: Array,
        canonical: Canonical,
        model: Reward | None,
    ) -> "Agreement | None":
        evidence = reward.evidence
        rows = _rows_to_fit(evidence)
        shared = canonical.state_part is None and rows is evidence.sample.index
        space = reward.space if shared else shapings(evidence, rows, reward.canonical, canonical)
        values = [reward.canonical.values, canonical.values, np.ones(len(evidence.data))]
        ours, theirs, constant = space.remove_everywhere(np.column_stack(values)).T
        if rms(theirs) <= canonical.noise:
            return None
        constant = constant * evidence.data.done.any()  # With no ending it changes no policy.
        return cls(reward, kind, rewards, canonical, model, space, ours, theirs, constant)

    @property
    def settings(self) -> CheckSettings:
        return self.reward.evidence.settings.checks

    @property
    def scale(self) -> float:
        """The size of the reward, in sizes of the judge's."""
        return rms(self.ours) / rms(self.theirs)

    @property
    def equivalent(self) -> bool:
        return self.distance.high < self.settings.equivalent

    @cached_property
    def excess(self) -> Array:
        """How much more the model pays, row by row, with both residuals at unit size."""
        return np.asarray(self.ours / (rms(self.ours) or 1) - self.theirs / rms(self.theirs))

    @cached_property
    def distance(self) -> Estimate:
        """The larger of `overall` and `ordinary`, widened for what rests on guesses."""
        found = distances.larger(self.overall, self.ordinary or self.overall)
        return found if self.without_guesses is None else found.spanning(self.without_guesses)

    @cached_property
    def overall(self) -> Estimate:
        """The distance on every row, or on the sample if larger: potentials can be far off it."""
        evidence = self.reward.evidence
        everywhere = self._on(np.arange(len(self.ours)))
        if len(evidence.sample.index) == len(self.ours):
            return everywhere
        return distances.larger(everywhere, self._on(evidence.sample.index))

    @cached_property
    def ordinary(self) -> Estimate | None:
        """The distance without the rows where a large term of the judge's applies.

        A good policy avoids a penalty, however huge, and then the rest is all that it learns from.
        Beside any other large term the rest counts only if it is turned round.
        """
        values, done = self.judge_canonical.values, self.reward.evidence.data.done
        off = values - np.median(values)
        large = np.abs(off) > self.settings.outlier_deviations * np.median(np.abs(off))
        penalty = rms(off.clip(max=0) * large) > self.settings.dwarfing_penalty * rms(off * ~large)
        faint = self.settings.equivalent
        if self.constant.any() and distances.is_mostly(self.theirs, self.constant, faint):
            large, penalty = large | done, bool(self.theirs @ self.constant > 0)
        elif rms(off * large) <= 2 * rms(off * ~large):
            return None
        found = self._refitted(~large)
        return found if found and (penalty or found.low > OPPOSITE) else None

    @cached_property
    def without_guesses(self) -> Estimate | None:
        """The distance without the last steps, where what they are paid rests on a guess."""
        if self.overall.high < self.settings.equivalent or not self.reward.guessed_at():
            return None
        return self._refitted(self.reward.evidence.origin != GUESSED) or Estimate.exact(0.0)

    @cached_property
    def difference(self) -> Difference:
        return fit_difference(self.reward, self.judge_canonical, self.space, self.equivalent)

    def _on(self, rows: Array) -> Estimate:
        evidence = self.reward.evidence
        groups = None if evidence.groups is None else evidence.groups[rows]
        residuals = self.ours[rows], self.theirs[rows], self.constant[rows]
        return distances.up_to_shaping(*residuals, groups, evidence.seed, self.settings.equivalent)

    def _refitted(self, kept: Array) -> Estimate | None:
        """On the rows `kept` alone, unless the judge is all shaping there."""
        evidence, ours, theirs = self.reward.evidence, self.reward.canonical, self.judge_canonical
        fitted = _rows_to_fit(evidence)
        fitted = fitted[kept[fitted]]
        if len(fitted) < self.settings.min_samples:
            return None
        space = shapings(evidence, fitted, ours, theirs)
        values = np.column_stack([ours.values, theirs.values, np.ones(len(kept))])
        a, b, constant = space.remove_everywhere(values).T
        if rms(b[kept]) <= ROUNDING * rms(theirs.values[kept]):
            return None
        ends = evidence.data.done[kept].any()
        return replace(self, ours=a, theirs=b, constant=constant * ends)._on(np.flatnonzero(kept))


def _rows_to_fit(evidence: Evidence) -> Array:
    """A table of potentials says nothing of states that it was not fitted on, and is cheap."""
    whole = evidence.data.discrete_states and len(evidence.sample.index) < len(evidence.data)
    return np.arange(len(evidence.data)) if whole else evidence.sample.index
