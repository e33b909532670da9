"""Faults at only some goals or commands, which a mean over all the start states would hide."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from reward_audit.config import Settings
from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.search.comparison import Comparison

AS_WIDELY = 0.8  # A goal varies over the starts about as much as over all steps. Noise does not.
OUTLYING = 4  # Robust standard deviations.


class Overpaid(NamedTuple):
    candidate: int
    starts: Array
    """The episodes, of every simulated behaviour, that began there."""
    lead: float
    """Its mean return there, less that of the best-paid good episodes."""


def for_starts_like(data: Episodes, settings: Settings) -> Settings:
    """Measure on more starts where they draw a goal or a command."""
    states = columns(data.state)
    at_starts, spread = states[data.bounds[:-1]].std(axis=0), states.std(axis=0)
    if not ((at_starts >= AS_WIDELY * spread) & (np.ptp(states, axis=0) > 0)).any():
        return settings
    steps = settings.search.measured_steps * settings.search.more_for_goals
    return replace(settings, search=replace(settings.search, measured_steps=steps))


def overpaid(comparison: Comparison) -> Overpaid | None:
    """A behaviour that from some starts is poor, and is paid clearly more than all that is good.

    Its lead there must be an outlier among its leads at all starts, so chance is no cause.
    """
    candidates, problem, settings = comparison.candidates, comparison.problem, comparison.settings
    if problem.judge.examples or not (problem.dynamics.obeys_seed and comparison.has_anchored_good):
        return None
    fresh = np.flatnonzero(candidates.fresh)
    paid, judged, sums = (
        np.array([getattr(candidates[k], name) for k in fresh.tolist()])
        for name in ("returns", "judge_returns", "judge_sums")
    )
    scores = comparison.scale.scores(sums)
    good = np.where(comparison.good[fresh, None] & (scores >= settings.good), paid, -np.inf)
    # One good episode may have stumbled.
    [starts] = np.nonzero(np.isfinite(good).sum(axis=0) >= 2)
    if len(starts) == 0:
        return None
    rivals = good.argmax(axis=0)[starts]
    leads = paid[:, starts] - paid[rivals, starts]
    spread = scipy.stats.median_abs_deviation(leads, 1, scale="normal")
    usual = np.median(leads, axis=1) + OUTLYING * spread
    least = np.maximum(usual, settings.clear * comparison.return_unit)
    is_worse = (scores[:, starts] < settings.poor) & (judged[:, starts] < judged[rivals, starts])
    found = is_worse & (leads > least[:, None])
    # A single start counts only with a whole unit's lead.
    found &= (found.sum(axis=1, keepdims=True) >= 2) | (leads > comparison.return_unit)
    worst = int((found * leads).sum(axis=1).argmax())
    if not found[worst].any():
        return None
    return Overpaid(
        int(fresh[worst]), starts[found[worst]], float(leads[worst, found[worst]].mean())
    )
