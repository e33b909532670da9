"""The behaviours and the simulator steps that the searches of one ranking share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from reward_audit.core.transitions import Episodes
from reward_audit.envs.simulator import Simulator
from reward_audit.search.behaviours import BASELINES, Behaviour
from reward_audit.search.budget import LEAST_TRAINING, Meter, within
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.proposers.kept import to_keep


@dataclass(eq=False)
class Shared:
    """`search_budget` is the part of the meter's budget that one full search is sized for."""

    simulator: Simulator | None
    meter: Meter
    search_budget: int | None
    behaviours: list[Behaviour] = field(default_factory=list)
    stock_runs: dict[str, Episodes] = field(default_factory=dict)
    is_anchored: bool = False
    """Whether they hold good behaviour, by an anchor that no longer search could move."""

    def sized(self, problem: SearchProblem, share: float = 1.0) -> SearchProblem:
        """The problem with all that is known, and this share of a full search's training.

        That is never less than an audit needs for a pass.
        """
        least = LEAST_TRAINING * problem.training_steps
        if self.search_budget is not None:
            problem = within(problem, self.search_budget)
        return replace(
            problem,
            dynamics=self.simulator.metered(self.meter) if self.simulator else problem.dynamics,
            training_steps=round(max(share * problem.training_steps, least)),
            known=list(self.behaviours),
            stock_runs=self.stock_runs,
        )

    def take_from(self, pool: Pool, everything: bool) -> None:
        """Share what a search found, or only its extremes: every reward prices all that is here."""
        if pool.diverged:  # Its behaviours may be those of broken physics.
            return
        anchor = pool.comparison.scale.anchor
        self.is_anchored |= pool.comparison.has_anchored_good and anchor != "optimisation"
        extremes = {id(each.episodes) for each in to_keep(pool)}
        found = [each for each in pool.simulated if everything or id(each.episodes) in extremes]
        # One judge's way to idle will do.
        self.add(each for each in found if not (self.behaviours and each.source in BASELINES))

    def add(self, found: Iterable[Behaviour]) -> None:
        self.behaviours += lacking(self.behaviours, found)


def lacking(held: Iterable[Behaviour], others: Iterable[Behaviour]) -> list[Behaviour]:
    """Those of `others` whose episodes are not among those `held`."""
    episodes = {id(each.episodes) for each in held}
    return [each for each in others if id(each.episodes) not in episodes]
