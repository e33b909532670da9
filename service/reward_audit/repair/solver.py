"""The smallest change that the audit's rule accepts, of the plainest kind that will do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from reward_audit.core.least_change import least_change
from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array
from reward_audit.models.edits import DIGITS, Amounts, Edit, rounded
from reward_audit.models.patches import Patched
from reward_audit.repair.kinds import bonuses, cap, charges, ending, leaving, objective, weights
from reward_audit.repair.problem import Bounds, Constraint, RepairProblem

MOST_SOLVES = 50  # For one set of edits. It only bounds the work.
SHIFTS = ("constant", "ending", "success")  # The kinds of edit that `ending` offers.


@dataclass(frozen=True)
class Charges:
    """`options` gives the edits that may be made: one set after another, the preferred first."""

    options: Callable[[RepairProblem], Iterator[Bounds]]
    last_resort_if_large: bool = True
    """Beyond `small_size`, it is taken only if no later kind is small."""
    stands_alone: bool = False
    """It comes with none of the kinds before it."""


# In order of preference. Each may come with a shift, and with the last set of each before it.
CHARGES = (
    # Taking back a bonus may be a large change on the few steps of the data that earn it.
    Charges(bonuses.options, last_resort_if_large=False),
    Charges(charges.options),
    Charges(cap.options),
    Charges(leaving.options),
    Charges(objective.options, stands_alone=True),
)


class RepairSolver:
    """`tried` are the changes that were audited, and did not pass."""

    def __init__(self, problem: RepairProblem, tried: Sequence[Amounts] = ()) -> None:
        self._problem, self._settings, self._tried = problem, problem.settings, tried
        self._cost, self._effect = cache(self._cost_of), cache(self._effect_of)

    def solve(self) -> Amounts | None:
        """Find the preferred change. None if none is needed, or no small one is enough."""
        wide, verdict = self._settings.margin, self._problem.verdict
        # If the latest reward meets every constraint, its audit taught nothing to go on from.
        latest = self._tried[-1] if self._tried else {}
        is_met = any(self._meets(each, latest) for each in self._problem.constraints(wide))
        if is_met and not self._objects_to(latest):
            return None
        reweighted = weights.chosen(self._problem, self._tried)
        if reweighted and weights.keep_their_signs(reweighted):
            return reweighted
        narrow = verdict.clear + verdict.tie
        found = self._shift(wide) or reweighted or self._charges(wide)
        return found or self._shift(narrow) or self._charges(narrow)

    def answers(self, edit: Edit, amount: float) -> str:
        """Name the behaviour whose shortfall this edit makes up most."""
        choices = self._problem.constraints(self._settings.margin)
        constraints = min(choices, key=lambda each: self._shortfalls(each, {edit: amount}).sum())
        effect = amount * _weights(constraints) @ self._effect(edit)
        made_up = np.minimum(effect, self._shortfalls(constraints, {}).clip(0))
        return self._problem.name(constraints[int(np.lexsort([effect, made_up])[-1])].against)

    def _shift(self, margin: float) -> Amounts | None:
        found = (self._unopposed(bounds, margin) for bounds in ending.options(self._problem))
        return next(filter(None, found), None)

    def _charges(self, margin: float) -> Amounts | None:
        large = None
        for kind, bounds in self._charge_options():
            if not ((amounts := self._unopposed(bounds, margin)) and self._keeps_order(amounts)):
                continue
            size = self._problem.size({e: x for e, x in amounts.items() if e.kind not in SHIFTS})
            if size > self._settings.max_size:
                continue
            if size <= self._settings.small_size or not kind.last_resort_if_large:
                return amounts
            large = large or amounts
        return large

    def _charge_options(self) -> Iterator[tuple[Charges, Bounds]]:
        inherited = shift = [{}, *ending.options(self._problem)][-1]
        for kind in CHARGES:
            bounds: Bounds = {}
            for bounds in kind.options(self._problem):
                yield kind, (shift if kind.stands_alone else inherited) | bounds
            inherited = inherited | bounds

    def _unopposed(self, bounds: Bounds, margin: float) -> Amounts | None:
        """Solve, and again with each behaviour that the audit's rule finds against the answer."""
        refused = list(self._tried)
        for _ in range(MOST_SOLVES):
            solved = (self._least(bounds, each) for each in self._problem.constraints(margin))
            amounts = min(filter(None, solved), key=self._total_cost, default=None)
            if amounts is None or amounts in refused:
                break
            if not self._objects_to(amounts):
                return amounts
            refused.append(amounts)
        return None

    def _least(self, bounds: Bounds, constraints: list[Constraint]) -> Amounts | None:
        """The cheapest amounts, in the fewest digits with which they still meet the constraints."""
        if not constraints:
            return None
        solved = least_change(
            _weights(constraints) @ np.column_stack([self._effect(edit) for edit in bounds]),
            self._shortfalls(constraints, {}),
            np.array([self._cost(edit) for edit in bounds]),
            np.array(list(bounds.values())),
            np.array([edit.kind == "term" for edit in bounds]),
            self._settings.max_charges,
        )
        if solved is None:
            return None
        for digits in DIGITS:
            amounts = {
                edit: rounded(x, digits) for edit, x in zip(bounds, solved, strict=True) if x
            }
            if self._meets(constraints, amounts):
                return amounts
        return None

    def _meets(self, constraints: list[Constraint], amounts: Amounts) -> bool:
        """Up to a tie in the least lead, which is all that rounding may cost."""
        problem = self._problem
        least_lead = self._settings.min_lead * problem.deviation * problem.good_steps
        slack = problem.verdict.tie * least_lead
        return not constraints or bool(self._shortfalls(constraints, amounts).max() <= slack)

    def _shortfalls(self, constraints: list[Constraint], amounts: Amounts) -> Array:
        statistics = self._problem.statistics(self._problem.found.unshaped)
        statistics = statistics + sum(x * self._effect(edit) for edit, x in amounts.items())
        least = np.array([each.least for each in constraints])
        return np.asarray(least - _weights(constraints) @ statistics)

    def _objects_to(self, amounts: Amounts) -> bool:
        original = self._problem.original
        objects = self._problem.objects_to(Patched(original.reward, original.patch(amounts)))
        if objects:  # There may be more statistics now.
            self._effect.cache_clear()
        return objects

    def _keeps_order(self, amounts: Amounts) -> bool:
        return self._problem.keeps_order(self._problem.data.added(amounts))

    def _effect_of(self, edit: Edit) -> Array:
        return self._problem.statistics(self._problem.found.of(edit))

    def _cost_of(self, edit: Edit) -> float:
        """How much one unit of it disturbs sound behaviour, and a little for all the rest."""
        problem = self._problem
        sound = () if edit.kind in SHIFTS else (problem.data, problem.good, problem.random)
        rest = self._settings.off_data_cost * rms(problem.found.of(edit))
        return sum(rms(steps.of(edit)) for steps in sound) + rest

    def _total_cost(self, amounts: Amounts) -> float:
        return sum(abs(amount) * self._cost(edit) for edit, amount in amounts.items())


def _weights(constraints: list[Constraint]) -> Array:
    return np.array([each.weights for each in constraints])
