"""A share of the gate's objective, where the reward leaves out what the task is about."""

from collections.abc import Iterator

import numpy as np

from reward_audit.models.edits import Edit
from reward_audit.repair.problem import Bounds, RepairProblem


def options(problem: RepairProblem) -> Iterator[Bounds]:
    if problem.original.objective:
        yield {Edit("objective"): (0.0, np.inf)}
