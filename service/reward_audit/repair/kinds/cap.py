"""A cap on what a step is paid."""

from collections.abc import Iterator

import numpy as np

from reward_audit.models.edits import Edit, rounded
from reward_audit.repair.problem import Bounds, RepairProblem


def options(problem: RepairProblem) -> Iterator[Bounds]:
    """Cap it at what good behaviour's best steps earn."""
    level = np.quantile(problem.good.rewards, 1 - problem.settings.tails[0])
    yield {Edit("cap", knot=rounded(level)): (1.0, 1.0)}
