"""How a reward differs from a judge: reward = scale × judge + terms + shaping."""

from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.formulas.features import CONSTANT
from reward_audit.core.formulas.formula import Formula, weigh
from reward_audit.core.measures import distances
from reward_audit.core.shaping.unshaping import Canonical, ShapingSpace, rms
from reward_audit.core.transitions import Array
from reward_audit.evidence.reward import RewardAnalysis, shapings

# These two shape the description, and no status depends on them.
SAME = 0.005  # A difference under this share of the reward's size is not worth a formula.
NOISE = 0.1


@dataclass(frozen=True)
class Difference:
    scale: float
    terms: Formula | None
    """None if the scale is all. Where they do not fit, the scale means nothing."""


def fit_difference(
    reward: RewardAnalysis, judge: Canonical, space: ShapingSpace, equivalent: bool
) -> Difference:
    """Fit the scale together with the terms, on the sample. `space` holds the shaping of both."""
    evidence = reward.evidence
    rows = evidence.sample.index
    if evidence.data.discrete_states:
        space = shapings(evidence, rows, reward.canonical, judge)
    ours, theirs = (space.remove(each.values[rows]) for each in (reward.canonical, judge))

    def scale_in(values: Array) -> float:
        scale = float(values @ theirs / (theirs @ theirs or 1))
        return 0.0 if abs(scale) * rms(theirs) < SAME * rms(ours) else scale

    rest = distances.apart_from(ours, theirs)
    nothing_else = rms(rest) <= max(SAME * rms(ours), reward.canonical.noise)
    if nothing_else and (equivalent or ours @ theirs < 0):
        return Difference(scale_in(ours), None)
    target = replace(reward.target, residual=rest, beside=theirs)
    if space is not reward.space:
        target = replace(target, design=replace(target.design, space=space))
    constant = space.remove(np.ones(len(rows))) * evidence.data.done.any()
    if _differs_by(constant, ours, theirs):
        terms = Formula(weigh([CONSTANT], target, 1.0), 1.0, (), 0)
    else:
        terms = reward.fit(target)
    if not terms.fits:
        return Difference(0.0, terms)
    return Difference(scale_in(ours - space.remove(terms.reward(target.design.variables))), terms)


def _differs_by(constant: Array, ours: Array, theirs: Array) -> bool:
    """Whether that is nearly all. A formula would go on to explain the judge's own noise."""
    varying, judged = (distances.apart_from(each, constant) for each in (ours, theirs))
    left = rms(distances.apart_from(varying, judged))
    return left < NOISE * min(rms(varying), rms(distances.apart_from(ours, theirs)))
