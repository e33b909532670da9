"""A constant for each step, an amount for ending, and an amount for success."""

from collections.abc import Iterator

import numpy as np

from reward_audit.core.formulas.features import Monomial
from reward_audit.models.edits import Edit
from reward_audit.repair.problem import Bounds, RepairProblem


def options(problem: RepairProblem) -> Iterator[Bounds]:
    """Offer one of the first two, which differ only by shaping. Then success, alone and with it."""
    shift = _shift(problem)
    if shift:
        yield shift
    if problem.original.success:
        bonus: Bounds = {Edit("success"): (0.0, np.inf)}
        yield bonus
        yield from [shift | bonus] if shift else []


def _shift(problem: RepairProblem) -> Bounds:
    """A constant, unless `done` moves the reward by more than all else does: that is set right."""
    rows, rewards = problem.found.rows, problem.found.rewards
    if rows.done.all() or not rows.done.any():
        return {}
    for_ending = rewards[rows.done] - problem.original.reward(rows.rows(rows.done).with_done(False))
    has_spike = abs(for_ending.mean()) > np.ptp(rewards[~rows.done]) > 0
    ends = Monomial(tuple(problem.variables.indices("done")))
    if has_spike:
        return {Edit("ending", ends): (-np.inf, np.inf)}
    most = problem.settings.max_constant * (float(np.abs(rewards).max()) or 1.0)
    return {Edit("constant"): (-most, most)}
