"""Agreement between two orders of episodes."""

import numpy as np

from reward_audit.core.measures.intervals import Estimate, binomial, resampled_counts
from reward_audit.core.transitions import Array, Episodes

MAX_EPISODES = 400
SAME_LENGTH = 0.02
TIE = 0.01  # Returns closer than this share of their deviation are not ordered.


def returns(data: Episodes, rewards: Array, gamma: float) -> Array:
    """Σₜ γᵗ rₜ for each episode."""
    return np.bincount(data.episode, rewards * gamma ** data.step.astype(np.float64))


def ordered_pairs(scores: Array, seed: int) -> Array:
    """(pairs, 2): episodes that `scores` tells apart, the better one first."""
    some = np.random.default_rng(seed).permutation(len(scores))[:MAX_EPISODES]
    margin = TIE * scores.std() + 1e-6 * np.abs(scores).max()
    return np.asarray(some[np.argwhere(scores[some, None] - scores[some] > margin)])


def agreement(
    scores: Array, pairs: Array, seed: int, groups: Array | None = None
) -> tuple[Estimate, Array]:
    """The share of `pairs` that `scores` puts in order, and the episodes most often out of it.

    With `groups`, such as the episode of each clip, those are what is resampled and returned.
    """
    episodes, numbered = np.unique(pairs if groups is None else groups[pairs], return_inverse=True)
    better, worse = numbered.reshape(-1, 2).T
    gap = scores[pairs[:, 0]] - scores[pairs[:, 1]]
    right = (1 + np.sign(gap)) / 2
    resampled = []
    for counts in resampled_counts(len(episodes), seed):
        weights = counts[better] * counts[worse]
        resampled.append(weights @ right / weights.sum() if weights.any() else 0.5)
    wrong = np.bincount(np.append(better, worse), np.tile(1 - right, 2))
    worst = np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)]
    return Estimate.around(right.mean(), np.array(resampled)), episodes[worst]


def with_chance(share: Estimate, pairs: Array) -> Estimate:
    """Widened to the binomial interval, with no more trials than there are episodes.

    Resampling alone gives no width where a few pairs all agree.
    """
    trials = min(len(np.unique(pairs, axis=0)), len(np.unique(pairs)))
    return share.spanning(binomial(share.value, trials))


def beyond_length(lengths: Array, pairs: Array) -> Array:
    """The pairs that a constant reward does not put in order, whichever sign suits it best."""
    longer = np.log(lengths[pairs[:, 0]] / lengths[pairs[:, 1]])
    by_length = np.sign(longer) * (np.abs(longer) > SAME_LENGTH)
    return np.asarray(pairs[by_length != (1 if by_length.sum() >= 0 else -1)])
