"""What `ranking` says."""

from reward_audit.core.measures.intervals import Estimate

NO_ORDER = "Ranking needs preferences, or logged rewards that vary."
TOO_ALIKE = "The episodes' logged returns are too alike to order."


def too_few_episodes(fewest: int) -> str:
    return f"Ranking needs at least {fewest} episodes."


def by_log(share: float) -> str:
    return f"It orders {share:.0%} of pairs of episodes as the logged rewards do."


def by_preferences(share: Estimate, pairs: int, of_clips: bool) -> str:
    return (
        f"It orders {share.value:.0%} ({share.low:.0%} to {share.high:.0%}) of {pairs:,} pairs of "
        f"{'clips' if of_clips else 'episodes'} as the preferences do."
    )


def decided_by_length(others: int, fewest: int) -> str:
    return (
        f"Only {others} of the pairs are not decided by length alone, and a pass takes {fewest}: "
        "add pairs of equal length."
    )


def may_be_chance(pairs: int, share: float) -> str:
    return (
        f"Of the {pairs} pairs that length alone does not decide, it orders {share:.0%}, which may "
        "be chance."
    )
