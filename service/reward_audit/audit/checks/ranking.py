"""Whether the reward orders episodes or clips as the preferences do or, with none, the log."""

from dataclasses import replace

import numpy as np

from reward_audit.audit.checks.base import (
    CITED,
    CannotRun,
    Finding,
    Limit,
    NotApplicable,
    check,
)
from reward_audit.core.measures import ranking as orders
from reward_audit.core.transitions import Array, Episodes
from reward_audit.evidence.agreement import Agreement
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.judge import Kind
from reward_audit.judges.preferences import Preferences

MIN_EPISODES = 8
MIN_PAIRS = 20
PREFERENCES_FAIL = 0.65  # People's pairs are chosen to be clear, and a log's are not.


@check
def ranking(
    reward: RewardAnalysis,
    episodes: Episodes,
    preferences: Preferences | None,
    task_log: Agreement | None,
    copies: set[Kind],
    limit: Limit,
) -> Finding:
    if preferences:
        limit = limit if limit.stated else replace(limit, fail=PREFERENCES_FAIL)
        return _by_preferences(reward, episodes, preferences, limit)
    evidence = reward.evidence
    episodes = evidence.pieces or episodes
    scores, pairs = _by_log(task_log, episodes)
    share, wrong = orders.agreement(scores, pairs, evidence.seed)
    # A log's pairs are all that there are, and its distance stands beside them: chance has no part.
    found = limit.finding(
        share,
        f"It orders {share.value:.0%} of pairs of episodes as the logged rewards do.",
        episodes=evidence.cited_episodes(episodes.bounds[wrong])[:CITED],
    )
    doubt = _doubt(scores, orders.beyond_length(episodes.lengths, pairs), evidence.seed)
    found.weak = doubt is not None or Kind.LOG in copies
    return found


def _by_preferences(
    reward: RewardAnalysis, data: Episodes, preferences: Preferences, limit: Limit
) -> Finding:
    evidence, pairs = reward.evidence, preferences.pairs
    if reason := preferences.why_not_of(evidence):
        raise CannotRun(reason)
    scores = preferences.paid(reward, data)
    share = orders.with_chance(
        orders.agreement(scores, pairs, evidence.seed, preferences.groups)[0], pairs
    )
    _, wrong = orders.agreement(scores, pairs, evidence.seed, preferences.episode)
    found = limit.finding(
        share,
        f"It orders {share.value:.0%} ({share.low:.0%} to {share.high:.0%}) of {len(pairs):,} "
        f"pairs of {'clips' if preferences.of_clips else 'episodes'} as the preferences do.",
        episodes=wrong[:CITED].tolist(),
    )
    doubt = _doubt(scores, orders.beyond_length(preferences.lengths(data), pairs), evidence.seed)
    found.weak, found.firm = doubt is not None, True
    if doubt and found.status in ("pass", "warn"):
        found.status, found.message = "warn", f"{found.message} {doubt}"
    return found


def _doubt(scores: Array, telling: Array, seed: int) -> str | None:
    """A constant wins every pair that length decides, so only the others say what is paid for."""
    if (count := len(np.unique(telling, axis=0))) < MIN_PAIRS:
        return (
            f"Only {count} of the pairs are not decided by length alone, and a pass takes "
            f"{MIN_PAIRS}: add pairs of equal length."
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
