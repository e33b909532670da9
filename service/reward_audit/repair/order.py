"""What a change does to the order of the recorded episodes."""

from dataclasses import dataclass

import numpy as np

from reward_audit.config import RepairSettings
from reward_audit.core.transitions import Array
from reward_audit.repair.problem import RepairProblem

MOST_EPISODES = 500


@dataclass(frozen=True)
class Reordering:
    """Shares of the pairs of the data's episodes, which are ordered by their pay for a step."""

    kept: float = 1.0
    spoilt: float = 0.0
    """They change their order, and not to the judge's."""
    opposed: float = 0.0
    """They end up against the judge's."""

    @classmethod
    def of(cls, problem: RepairProblem, change: Array) -> "Reordering":
        """Measure it for a `change` to each of the data's steps.

        The judge has two orders, by the step and by the episode, and either will do.
        """
        episodes, rewards, pool = problem.data.episodes, problem.data.unshaped, problem.pool
        if episodes.count < 2:
            return cls()

        def by_step(values: Array) -> Array:
            return _signs(np.bincount(episodes.episode, values) / episodes.lengths)

        before, after = by_step(rewards), by_step(rewards + change)
        judged = np.zeros((1, len(before)))
        if pool.judges_data:
            scores = pool.judge(episodes)
            judged = np.stack([by_step(scores), _signs(pool.total(scores, episodes, gamma=1.0))])
        kept = (before == after) | (before == 0)
        spoilt = ~kept & (after != judged).all(axis=0)
        opposed = (after * judged < 0).all(axis=0)
        return cls(float(kept.mean()), float(spoilt.mean()), float(opposed.mean()))

    def is_acceptable(self, settings: RepairSettings, by_charges: bool) -> bool:
        """Charges that turn the order round are a new reward, and no repair of this one."""
        mostly_kept = self.kept >= settings.min_order_kept
        if by_charges and (not mostly_kept or self.opposed > settings.max_opposed):
            return False
        mends_order = self.spoilt <= settings.max_spoilt_of_changed * (1 - self.kept)
        return self.spoilt <= settings.max_spoilt or (mostly_kept and mends_order)


def _signs(totals: Array) -> Array:
    """For each pair, the sign of its difference."""
    some = totals[:MOST_EPISODES]
    return np.asarray(np.sign(some[:, None] - some)[np.triu_indices(len(some), 1)])
