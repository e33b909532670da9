"""Behaviours with what the reward and the judge make of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.search.behaviours import EVOLVED, Behaviour, Source


@dataclass(frozen=True, eq=False)
class Candidate:
    behaviour: Behaviour
    returns: Array
    """For each episode, the reward's discounted sum, with its shaping cancelled."""
    judge_sums: Array
    """For each episode, the judge's plain sum."""
    judge_returns: Array
    """For each episode, the judge's discounted sum."""
    judge_steps: Array
    """The judge's value for each step."""
    rewards: Array
    """The reward for each step, with its shaping cancelled."""

    def standard_error(self, other: "Candidate") -> float:
        """Of the difference in mean return: start by start, where the two share their starts."""
        simulated = Source.DATA not in (self.behaviour.source, other.behaviour.source)
        paired = simulated and np.array_equal(self.behaviour.seeds, other.behaviour.seeds)
        samples = [self.returns - other.returns] if paired else [self.returns, other.returns]
        return float(np.sqrt(sum(each.var() / max(1, len(each) - 1) for each in samples)))


class Candidates:
    """Arrays of means, with an entry for each candidate. Two of those are the baselines."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._all = list(candidates)
        self.returns = np.array([each.returns.mean() for each in candidates])
        self.judge_sums = np.array([each.judge_sums.mean() for each in candidates])
        self.judge_returns = np.array([each.judge_returns.mean() for each in candidates])
        self.behaviours = [each.behaviour for each in candidates]
        self.kept = np.array([each.kept for each in self.behaviours])
        self.recorded = self.of(Source.DATA)
        self.fresh = ~self.recorded & ~self.kept
        self.idle, self.random = (int(self.of(s).argmax()) for s in (Source.IDLE, Source.RANDOM))
        simulated = np.flatnonzero(~self.recorded)
        self.origins = np.array(
            [
                -1 if each.kept or each.climbed_from is None else simulated[each.climbed_from]
                for each in self.behaviours
            ]
        )
        """The candidate that each went on from, or -1."""

    def effort(self, source: Source) -> int:
        """The steps that this search has spent on tuning of this kind."""
        return sum(self.behaviours[k].effort for k in np.flatnonzero(self.of(source)))

    def __getitem__(self, index: int) -> Candidate:
        return self._all[index]

    def __len__(self) -> int:
        return len(self._all)

    def of(self, *sources: Source) -> Array:
        """Those that this search found by these means."""
        return np.array([each.source in sources and not each.kept for each in self.behaviours])

    @property
    def evolved(self) -> Array:
        """Those that were evolved to be good, for this reward or for another."""
        tuned = np.array([each.effort > 0 for each in self.behaviours])
        return np.asarray(tuned & self.of(*EVOLVED))

    @property
    def lengths(self) -> Array:
        return np.array([each.episodes.lengths.mean() for each in self.behaviours])

    @property
    def terminated(self) -> Array:
        """The share of episodes that terminate."""
        return np.array([each.episodes.terminated.mean() for each in self.behaviours])

    @property
    def ends_early(self) -> Array:
        """Those that terminate sooner than by idling or by chance, and so on purpose."""
        soonest = self.lengths[[self.idle, self.random]].min()
        return np.asarray((self.terminated > 0.5) & (self.lengths < soonest))


def best(values: Array, among: Array) -> int:
    return int(np.where(among, values, -np.inf).argmax())
