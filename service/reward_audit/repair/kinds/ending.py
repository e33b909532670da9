"""A constant, or a charge for ending. They differ only by shaping."""

from collections.abc import Iterator

import numpy as np

from reward_audit.core.formulas.features import Monomial
from reward_audit.models.edits import Edit
from reward_audit.repair.problem import Bounds, RepairProblem


def options(problem: RepairProblem) -> Iterator[Bounds]:
    """Offer a constant, unless the reward has a spike at endings: that is best taken back."""
    done, rewards = problem.found.episodes.done, problem.found.rewards
    if not done.any():
        return
    jump = abs(rewards[done].mean() - rewards[~done].mean())
    has_spike = jump > problem.settings.ending_spike * rewards[~done].std() > 0
    ends = Monomial(tuple(problem.variables.indices("done")))
    yield {Edit("ending", ends) if has_spike else Edit("constant"): (-np.inf, np.inf)}
