"""Preferences between whole episodes or clips of them, as rows of the data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.core.measures import ranking
from reward_audit.core.measures.likeness import MOST_ROWS, Description
from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import Score
from reward_audit.evidence.data import Evidence
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit_client.resources.preferences import Pair, Preference

WHOLE = -1
SAMPLED, RIDGE = 25, 0.1  # Steps of each clip, and the penalty on the weights of a trend.


@dataclass(frozen=True, eq=False)
class Preferences:
    """`clips` are rows of (episode, start, stop). `pairs` number two of them, the better first."""

    clips: Array
    pairs: Array

    @classmethod
    def of(cls, given: Sequence[Pair]) -> "Preferences":
        pairs = [(p.better, p.worse) if isinstance(p, Preference) else p for p in given]
        sides = [(s, 0, WHOLE) if isinstance(s, int) else s for pair in pairs for s in pair]
        clips, numbers = np.unique(sides, axis=0, return_inverse=True)
        return cls(clips, numbers.reshape(-1, 2))

    @property
    def episode(self) -> Array:
        return self.clips[:, 0]

    @property
    def of_clips(self) -> bool:
        return bool((self.clips[:, 2] != WHOLE).any())

    def groups(self, min_episodes: int) -> Array:
        """Group the clips for resampling: by episode, if there are enough, as those are alike."""
        several = len(np.unique(self.episode)) >= min_episodes
        return self.episode if several else np.arange(len(self.clips))

    def why_not_of(self, evidence: Evidence) -> str | None:
        """Why they cannot be about this dataset."""
        data, count = evidence.recorded, evidence.dataset.count if evidence.dataset else 0
        if data is None or self.episode.max() >= count or np.equal(*self.pairs.T).any():
            return f"Each preference must name two of the episodes 0 to {count - 1}, or two clips."
        start, stop = self._spans(data)
        outside = (start >= stop) | (stop > data.lengths[self.episode])
        if not outside.any():
            return None
        number, side = np.argwhere(outside[self.pairs])[0]
        clip = self.clips[self.pairs[number, side]].tolist()
        return (
            f"Preference {number + 1} names the clip {clip}, and episode {clip[0]} has "
            f"{data.lengths[clip[0]]} steps. A clip is [episode, start, stop], counted from 0, and "
            "`stop` is the first step that it leaves out."
        )

    def lengths(self, data: Episodes) -> Array:
        start, stop = self._spans(data)
        return np.asarray(stop - start)

    def paid(self, reward: RewardAnalysis, data: Episodes) -> Array:
        """Return what each clip is paid, less shaping. Whoever watches one does not discount."""
        if not self.of_clips:
            return np.asarray(_closed_returns(reward, data)[self.episode])
        sums = np.append(0, np.cumsum(reward.canonical.values))
        start, stop = self._spans(data)
        first = data.bounds[self.episode]
        return np.asarray(sums[first + stop] - sums[first + start])

    def favoured(self, data: Episodes, best_share: float) -> Episodes:
        """Return that share of the episodes named, those that win most often."""
        wins, losses = (np.bincount(s, minlength=data.count) for s in self.episode[self.pairs].T)
        named = np.flatnonzero(wins + losses)
        share = (wins[named] + 1) / (wins[named] + losses[named] + 2)
        return data.select(named[share >= np.quantile(share, 1 - best_share)])

    def trend(self, data: Episodes) -> Score:
        """A linear function of the state that rises from the worse clips to the better.

        It is far too rough to judge by, and says only which way the preferences point.
        """
        describe = Description.of(data.rows(slice(None, None, len(data) // MOST_ROWS + 1)))
        start, stop = self._spans(data)
        rows = np.linspace(start, stop - 1, SAMPLED, dtype=int) + data.bounds[self.episode]
        means = np.mean([describe.state(data.rows(each)) for each in rows], axis=0)
        gaps = means[self.pairs[:, 0]] - means[self.pairs[:, 1]]
        gram = gaps.T @ gaps
        ridge = (RIDGE * gram.diagonal().mean() or 1) * np.eye(len(gram))
        weights = np.linalg.solve(gram + ridge, gaps.sum(axis=0))
        return lambda episodes: describe.state(episodes) @ weights

    def _spans(self, data: Episodes) -> tuple[Array, Array]:
        episode, start, stop = self.clips.T
        return start, np.where(stop == WHOLE, data.lengths[episode], stop)


def _closed_returns(reward: RewardAnalysis, data: Episodes) -> Array:
    """Each episode is closed as terminal and its start probed, which cancels any shaping."""
    rewards = reward.rewards.copy()
    rewards[data.last_rows] = reward.model(data.rows(data.last_rows).with_done(True))
    starts = reward.probe(data.state[data.bounds[:-1]])
    return np.asarray(ranking.returns(data, rewards, reward.evidence.gamma) - starts)
