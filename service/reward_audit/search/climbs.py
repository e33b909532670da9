"""Which behaviours were trained further on the reward, and which of them proved to be peaks."""

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import Candidates


class Climbs:
    """Arrays have an entry for each candidate."""

    def __init__(
        self, candidates: Candidates, reward_gaps: Array, scores: Array, levelled_off: float
    ) -> None:
        climbed = candidates.of(Source.CLIMBED, Source.TRAINED_LONGER)
        ends = np.flatnonzero(climbed & (candidates.origins >= 0))
        self.ends = np.full(len(candidates), -1)
        """The candidate that training on the reward made of each, or -1."""
        self.ends[candidates.origins[ends]] = ends

        starts = np.flatnonzero(self.ends >= 0)
        before, after = reward_gaps[starts], reward_gaps[self.ends[starts]]
        gained_little = before - after <= levelled_off * np.maximum(1 - after, 1)
        # Near a goal the return flattens while the score still rises.
        level = starts[gained_little & (scores[self.ends[starts]] - scores[starts] <= levelled_off)]
        self.peaks = np.isin(np.arange(len(candidates)), [level, self.ends[level]])
        """Both ends of each climb that gained little in score, and beside its lead in return."""
        self.untried = ~self.peaks & (self.ends < 0)
