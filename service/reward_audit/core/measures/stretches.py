"""What a reward pays for the stretch of an episode that starts at each row."""

import numpy as np

from reward_audit.core.measures.discounting import to_go
from reward_audit.core.transitions import Array, Episodes

MAX_GAMMA = 0.999


def pay_ahead(data: Episodes, rewards: Array, gamma: float) -> Array:
    """Σₖ γᵏ (rₜ₊ₖ - m) for each row t, where m is the median reward.

    After a time limit an episode is taken to go on at m, and after a terminal state at nothing.
    So a constant potential changes no sum.
    """
    gamma, usual = min(gamma, MAX_GAMMA), np.median(rewards)
    centred = rewards - usual - data.done * usual * gamma / (1 - gamma)
    through = np.append(to_go(centred, gamma), 0)
    ends = data.bounds[1:][data.episode]
    return np.asarray(through[:-1] - gamma ** (ends - np.arange(len(data))) * through[ends])


def above_the_best(values: Array) -> Array:
    """How far each value is over the 95th percentile, in ranges from the 5th to the 95th."""
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
    # Where nearly all are equal, as with a rare goal, the percentiles give no range.
    spread = max(high - low, 4 * np.abs(values - middle).mean(), 1e-300)
    return np.asarray((values - high) / spread)
