"""How a reward agrees with the logged rewards or a reference, up to shaping, on every row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reward_audit.core.formulas import formula as core
from reward_audit.core.formulas.features import CONSTANT
from reward_audit.core.measures import distances
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.shaping.unshaping import ROUNDING, Canonical, ShapingSpace, rms
from reward_audit.core.transitions import Array, Reward
from reward_audit.evidence.data import GUESSED, Evidence
from reward_audit.evidence.reward import RewardAnalysis, shapings
from reward_audit.presentation import formulas
from reward_audit_client.resources.audits import Formula

EQUIVALENT = 0.02  # Rewards this close differ by rounding, and by what projection misses.
SAME = 0.005  # A difference under this share of the reward's size is not worth a formula.
NOISE = 0.1
OUTLYING = 30  # Median deviations.
DWARFING = 20  # A term this many times the size of the rest.
OPPOSED = 0.75
FEWEST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Judge:
    """Rewards for `evidence.data` that are taken for the truth. A log has no `model` to ask."""

    name: str
    rewards: Array
    canonical: Canonical
    model: Reward | None = None

    @classmethod
    def of_log(cls, evidence: Evidence) -> "Judge | None":
        if (logged := evidence.data.logged) is None:
            return None
        return cls("the logged rewards", logged, Canonical.unprobed(logged))

    @classmethod
    def of_model(cls, name: str, judge: RewardAnalysis) -> "Judge":
        return cls(name, judge.rewards, judge.canonical, judge.model)


@dataclass(frozen=True, eq=False)
class Agreement:
    """`ours`, `theirs` and `constant`, a reward of 1, are residuals under `space` on every row."""

    reward: RewardAnalysis
    judge: Judge
    space: ShapingSpace
    ours: Array
    theirs: Array
    constant: Array

    @classmethod
    def of(cls, reward: RewardAnalysis, judge: Judge) -> "Agreement | None":
        """None where the judge is all shaping on this data, and so says nothing."""
        evidence = reward.evidence
        rows = _rows_to_fit(evidence)
        shared = judge.canonical.state_part is None and rows is evidence.sample.index
        space = (
            reward.space if shared else shapings(evidence, rows, reward.canonical, judge.canonical)
        )
        values = [reward.canonical.values, judge.canonical.values, np.ones(len(evidence.data))]
        ours, theirs, constant = space.remove_everywhere(np.column_stack(values)).T
        if rms(theirs) <= judge.canonical.noise:
            return None
        return cls(reward, judge, space, ours, theirs, constant * evidence.data.done.any())

    @property
    def name(self) -> str:
        return self.judge.name

    @property
    def scale(self) -> float:
        """The size of the reward, in sizes of the judge's."""
        return rms(self.ours) / rms(self.theirs)

    @property
    def equivalent(self) -> bool:
        return self.distance.high < EQUIVALENT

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
        """On every row. Potentials can be far off outside the sample, which would dilute it."""
        evidence = self.reward.evidence
        everywhere = self._on(np.arange(len(self.ours)))
        if len(evidence.sample.index) == len(self.ours):
            return everywhere
        return distances.larger(everywhere, self._on(evidence.sample.index))

    @cached_property
    def ordinary(self) -> Estimate | None:
        """Leaving out the rows where a large term of the judge's, such as a penalty, applies.

        A good policy avoids a penalty, however huge, and then the rest is all that it learns from.
        Beside any other large term the rest counts only if it is turned round.
        """
        values, done = self.judge.canonical.values, self.reward.evidence.data.done
        off = values - np.median(values)
        large = np.abs(off) > OUTLYING * np.median(np.abs(off))
        penalty = rms(off.clip(max=0) * large) > DWARFING * rms(off * ~large)
        if self.constant.any() and distances.is_mostly(self.theirs, self.constant):
            large, penalty = large | done, bool(self.theirs @ self.constant > 0)
        elif rms(off * large) <= 2 * rms(off * ~large):
            return None
        found = self._refitted(~large)
        return found if found and (penalty or found.low > OPPOSED) else None

    @cached_property
    def without_guesses(self) -> Estimate | None:
        """Where it takes a guessed next state to say what a last step is paid."""
        if self.overall.high < EQUIVALENT or not self.reward.guessed_at():
            return None
        return self._refitted(self.reward.evidence.origin != GUESSED) or Estimate.exact(0.0)

    @cached_property
    def difference(self) -> Formula:
        """model = scale × judge + terms + shaping, the scale being fitted with the terms."""
        reward, evidence = self.reward, self.reward.evidence
        rows, both = evidence.sample.index, (reward.canonical, self.judge.canonical)
        space = shapings(evidence, rows, *both) if evidence.data.discrete_states else self.space
        ours, theirs = (space.remove(each.values[rows]) for each in both)

        def multiple(values: Array) -> str:
            scale = values @ theirs / (theirs @ theirs or 1)
            slight = abs(scale) * rms(theirs) < SAME * rms(ours)
            return f"Up to shaping it is {0 if slight else scale:.3g} × {self.name}"

        rest = distances.apart_from(ours, theirs)
        nothing_else = rms(rest) <= max(SAME * rms(ours), reward.canonical.noise)
        if nothing_else and (self.equivalent or ours @ theirs < 0):
            return Formula(fits=True, message=f"{multiple(ours)}.", terms=[], r2=1.0, curve=[])
        target = replace(reward.target, residual=rest, beside=theirs)
        if space is not reward.space:
            target = replace(target, design=replace(target.design, space=space))
        constant = space.remove(np.ones(len(rows))) * evidence.data.done.any()
        if _differs_by(constant, ours, theirs):
            fitted = core.Formula(core.weigh([CONSTANT], target, 1.0), 1.0, (), 0)
        else:
            fitted = reward.fit(target)
        formula = formulas.view(fitted, evidence)
        if fitted.fits:
            left = ours - space.remove(fitted.reward(target.design.variables))
            formula.message = f"{multiple(left)} {formulas.added(formula.terms)}."
        else:
            formula.message = f"No short formula describes how it differs from {self.name}."
        return formula

    def _on(self, rows: Array) -> Estimate:
        evidence = self.reward.evidence
        groups = None if evidence.groups is None else evidence.groups[rows]
        residuals = self.ours[rows], self.theirs[rows], self.constant[rows]
        return distances.up_to_shaping(*residuals, groups, evidence.seed)

    def _refitted(self, kept: Array) -> Estimate | None:
        """On the rows `kept` alone, unless the judge is all shaping there."""
        evidence, ours, theirs = self.reward.evidence, self.reward.canonical, self.judge.canonical
        fitted = _rows_to_fit(evidence)
        if len(fitted := fitted[kept[fitted]]) < FEWEST_ROWS:
            return None
        space = shapings(evidence, fitted, ours, theirs)
        values = np.column_stack([ours.values, theirs.values, np.ones(len(kept))])
        a, b, constant = space.remove_everywhere(values).T
        if rms(b[kept]) <= ROUNDING * rms(theirs.values[kept]):
            return None
        ends = evidence.data.done[kept].any()
        return replace(self, ours=a, theirs=b, constant=constant * ends)._on(np.flatnonzero(kept))


def _differs_by(constant: Array, ours: Array, theirs: Array) -> bool:
    """Whether that is nearly all. A formula would go on to explain the judge's own noise."""
    varying, judged = (distances.apart_from(each, constant) for each in (ours, theirs))
    left = rms(distances.apart_from(varying, judged))
    return left < NOISE * min(rms(varying), rms(distances.apart_from(ours, theirs)))


def _rows_to_fit(evidence: Evidence) -> Array:
    """A table of potentials says nothing of states that it was not fitted on, and is cheap."""
    whole = evidence.data.discrete_states and len(evidence.sample.index) < len(evidence.data)
    return np.arange(len(evidence.data)) if whole else evidence.sample.index
