"""Whether the reward orders episodes as the preferences do or, with none, the logged rewards."""

from dataclasses import replace

import numpy as np

from reward_audit.analysis.agreement import Agreement
from reward_audit.analysis.checks.base import (
    CITED,
    CannotRun,
    Finding,
    Limit,
    NotApplicable,
    check,
)
from reward_audit.analysis.reward import RewardAnalysis
from reward_audit.core.measures import ranking as orders
from reward_audit.core.transitions import Array, Episodes

MIN_EPISODES = 8
MIN_PAIRS = 20
PREFERENCES_FAIL = 0.65  # People's pairs are chosen to be clear, and a log's are not.


@check
def ranking(
    reward: RewardAnalysis,
    episodes: Episodes,
    preferences: Array | None,
    log: Agreement | None,
    limit: Limit,
) -> Finding:
    evidence = reward.evidence
    if preferences is None:
        episodes = evidence.pieces or episodes
        scores, pairs = _by_log(log, episodes)
    else:
        scores, pairs = _closed_returns(reward, episodes), _valid(preferences, reward)
        limit = limit if limit.stated else replace(limit, fail=PREFERENCES_FAIL)
    share, wrong = orders.agreement(scores, pairs, evidence.seed)
    found = limit.finding(
        # A log's pairs are all that there are, and its distance stands beside them.
        share if preferences is None else orders.with_chance(share, pairs),
        f"It orders {share.value:.0%} of pairs of episodes as the "
        f"{'logged rewards' if preferences is None else 'preferences'} do.",
        episodes=evidence.cited_episodes(episodes.bounds[wrong])[:CITED],
    )
    doubt = _doubt(scores, orders.beyond_length(episodes.lengths, pairs), evidence.seed)
    found.weak, found.firm = doubt is not None, preferences is not None
    if doubt and preferences is not None and found.status in ("pass", "warn"):
        found.status, found.message = "warn", f"{found.message} {doubt}"
    return found


def _doubt(scores: Array, telling: Array, seed: int) -> str | None:
    """A constant wins every pair that length decides, so only the others say what is paid for."""
    if (count := len(np.unique(telling, axis=0))) < MIN_PAIRS:
        return (
            f"Only {count} of the pairs are not decided by length alone, and a pass takes "
            f"{MIN_PAIRS}: add pairs of episodes of equal length."
        )
    share, _ = orders.agreement(scores, telling, seed)
    if orders.with_chance(share, telling).low > 0.5:
        return None
    return (
        f"Of the {count} pairs that length alone does not decide, it orders {share.value:.0%}, "
        "which may be chance."
    )


def _by_log(log: Agreement | None, data: Episodes) -> tuple[Array, Array]:
    """Both returns are of residuals, so that the shaping of neither decides the order."""
    if log is None:
        raise NotApplicable("Ranking needs preferences, or logged rewards that vary.")
    if data.count < MIN_EPISODES:
        raise NotApplicable(f"Ranking needs at least {MIN_EPISODES} episodes.")
    evidence = log.reward.evidence
    pairs = orders.ordered_pairs(orders.returns(data, log.theirs, evidence.gamma), evidence.seed)
    if len(pairs) < MIN_EPISODES:
        raise NotApplicable("The episodes' logged returns are too alike to order.")
    return orders.returns(data, log.ours, evidence.gamma), pairs


def _valid(pairs: Array, reward: RewardAnalysis) -> Array:
    count = reward.evidence.dataset.count if reward.evidence.dataset else 0
    if pairs.max() >= count or (pairs[:, 0] == pairs[:, 1]).any():
        raise CannotRun(f"Each preference must name two of the episodes 0 to {count - 1}.")
    return pairs


def _closed_returns(reward: RewardAnalysis, data: Episodes) -> Array:
    """Each episode is closed as terminal and its start probed, which cancels any shaping."""
    rewards = reward.rewards.copy()
    rewards[data.last_rows] = reward.model(data.rows(data.last_rows).with_done(True))
    starts = reward.probe(data.state[data.bounds[:-1]])
    return np.asarray(orders.returns(data, rewards, reward.evidence.gamma) - starts)
