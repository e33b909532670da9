"""The smallest change to a reward that meets the constraints, of the plainest kind that will do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from reward_audit.core.least_change import least_change
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes
from reward_audit.models.edits import Edit, rounded
from reward_audit.repair.kinds import bonuses, cap, charges, ending, leaving, weights
from reward_audit.repair.order import Reordering
from reward_audit.repair.problem import Bounds, RepairProblem


@dataclass(frozen=True)
class Kind:
    """`options` gives the edits that may be made: one set after another, the preferred first."""

    options: Callable[[RepairProblem], Iterator[Bounds]]
    combines: bool = True
    """The kinds after it may use its last set too."""
    limited: bool = True
    """Its size is at most `max_size`."""
    last_resort_if_large: bool = True
    """Beyond `small_size`, it is taken only if no later kind is small."""


# In order of preference.
KINDS = (
    Kind(ending.options, limited=False, last_resort_if_large=False),
    Kind(weights.options, combines=False, limited=False, last_resort_if_large=False),
    # Taking back a bonus may be a large change on the few steps of the data that earn it.
    Kind(bonuses.options, last_resort_if_large=False),
    Kind(charges.options),
    Kind(cap.options),
    Kind(leaving.options),
)


@dataclass(frozen=True)
class Solution:
    """`answers` has the behaviour that each edit does most against."""

    amounts: dict[Edit, float]
    answers: dict[Edit, Episodes]
    size: float
    order_kept: float


class RepairSolver:
    def __init__(self, problem: RepairProblem) -> None:
        self._problem, self._settings = problem, problem.settings
        constraints = problem.constraints
        self._shortfalls = constraints.least - constraints.of(problem.found.unshaped)
        self._weighed = cache(self._weigh)

    def solve(self, refused: Sequence[dict[Edit, float]] = ()) -> Solution | None:
        """Find the preferred change. None if none is needed, or no small one is enough.

        It is none of `refused`: a change that is audited again and again would pass by luck.
        """
        large = None
        for kind, bounds in self._options():
            found = self._solve(bounds)
            if found is None or not found.amounts or found.amounts in refused:
                continue
            if kind.limited and found.size > self._settings.max_size:
                continue
            if found.size <= self._settings.small_size or not kind.last_resort_if_large:
                return found
            large = large or found
        return large

    def _options(self) -> Iterator[tuple[Kind, Bounds]]:
        if (self._shortfalls <= 0).all():
            return
        inherited: Bounds = {}
        for kind in KINDS:
            bounds: Bounds = {}
            for bounds in kind.options(self._problem):
                yield kind, inherited | bounds
            if kind.combines:
                inherited |= bounds

    def _solve(self, bounds: Bounds) -> Solution | None:
        problem, settings = self._problem, self._settings
        effects, costs = map(np.array, zip(*map(self._weighed, bounds), strict=True))
        is_charge = np.array([edit.kind == "term" for edit in bounds])
        limits = np.array(list(bounds.values()))
        solved = least_change(
            effects.T, self._shortfalls, costs, limits, is_charge, settings.max_charges
        )
        if solved is None:
            return None
        amounts, answers, change = {}, {}, np.zeros(len(problem.data.episodes))
        for edit, amount, effect in zip(bounds, solved, effects, strict=True):
            if amount:
                amounts[edit], answers[edit] = rounded(amount), self._answered(amount * effect)
                change += amounts[edit] * problem.data.of(edit)
        order = Reordering.of(problem, change)
        if not order.is_acceptable(settings, by_charges=bool(is_charge.any())):
            return None
        size = float(change[~problem.data.episodes.done].std()) / problem.deviation
        return Solution(amounts, answers, size, order.kept)

    def _weigh(self, edit: Edit) -> tuple[Array, float]:
        """Its effect on each constraint, and its cost: how much it disturbs sound behaviour."""
        problem, values = self._problem, self._problem.found.of(edit)
        sound = sum(rms(steps.of(edit)) for steps in (problem.data, problem.good, problem.random))
        cost = sound + self._settings.off_data_cost * rms(values)
        if edit.kind in ("constant", "ending"):
            cost *= self._settings.constant_cost
        return problem.constraints.of(values), cost

    def _answered(self, effect: Array) -> Episodes:
        """The behaviour whose shortfall is made up most by this effect on each constraint."""
        made_up = np.minimum(effect, self._shortfalls.clip(0))
        return self._problem.constraints.against[int(np.lexsort([effect, made_up])[-1])]
