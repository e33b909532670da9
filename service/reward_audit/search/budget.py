"""Fit a search into a number of simulator steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from reward_audit.search.problem import SearchProblem

# A whole search takes about this many times the steps for which it trains one policy.
USUAL_SIZE = 16
# With less training than this share of the usual, to find no exploit would mean nothing.
LEAST_TRAINING = 1 / 4
FEWEST_CONTROLLERS = 12


class BudgetSpent(Exception):
    """The next step of the simulator would be past the budget."""


@dataclass
class Meter:
    """Counts a search's steps, shows them to `watch`, and stops it at the `budget`."""

    budget: int | None
    watch: Callable[[int], None]
    steps: int = 0

    def __call__(self, more: int) -> None:
        if self.budget is not None and self.steps + more > self.budget:
            raise BudgetSpent
        self.steps += more
        self.watch(self.steps)


def within(problem: SearchProblem, budget: int) -> SearchProblem:
    """Shrink each part of the search, or let training grow, so that all of it may fit."""
    share = budget / (USUAL_SIZE * problem.training_steps)
    usual, smaller = problem.settings.search, min(share, 1)

    def fewer(count: int, fewest: int) -> int:
        return min(count, max(round(count * smaller), fewest))

    search = replace(
        usual,
        measured_steps=fewer(usual.measured_steps, round(usual.measured_steps * LEAST_TRAINING)),
        stock_controllers=fewer(usual.stock_controllers, FEWEST_CONTROLLERS),
        near_best_action=fewer(usual.near_best_action, 2),
        population=fewer(usual.population, FEWEST_CONTROLLERS),
    )
    return replace(
        problem,
        training_steps=round(problem.training_steps * max(share, LEAST_TRAINING)),
        settings=replace(problem.settings, search=search),
    )
