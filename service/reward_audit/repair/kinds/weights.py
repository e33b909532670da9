"""New weights for the reward's named terms."""

from collections.abc import Iterator

import numpy as np

from reward_audit.models.edits import Edit
from reward_audit.models.terms import terms_of
from reward_audit.repair.problem import Bounds, RepairProblem


def options(problem: RepairProblem) -> Iterator[Bounds]:
    """Let each weight grow, or shrink to nothing. Failing that, let it change its sign."""
    if (terms := terms_of(problem.reward)) is None:
        return
    for least_factor in (0, -1):
        factors = np.array([least_factor, problem.settings.max_weight_factor])
        added = np.sort(np.outer(terms.weights, factors - 1))
        yield {Edit("weight", number=k): (low, high) for k, (low, high) in enumerate(added)}
