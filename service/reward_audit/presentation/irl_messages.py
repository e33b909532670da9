"""What `features` says of the reward that it learned."""

from collections.abc import Sequence

from reward_audit_client.resources.selections import Finalist

NO_WEIGHTS = (
    "The terms have no weights, since those need other behaviour to compare the demonstrations "
    "with: give such trajectories (`background=`), or a simulator (`env=`)."
)
UNTESTED = "No fresh policy was trained on it: audit it before you train on it."
TOO_SHORT = "The demonstrations are too short for the paper's scores to propose terms."
MOST_LISTED = 20


def constant_columns(names: Sequence[str]) -> str:
    return f"{len(names)} constant columns are left out: {', '.join(names[:MOST_LISTED])}."


def short_episodes(count: int, window: int) -> str:
    return (
        f"{count} demonstrations are shorter than a window of {window} steps, and count only "
        "toward the estimate of which states are common."
    )


def no_search(reason: str) -> str:
    return f"There was no search, since {reason}."


def conclusion(chosen: Finalist, near: bool, steps: int) -> str:
    """Say what fresh policies of this many `steps`, and the search, showed of the reward."""
    came = (
        f"Fresh policies, trained on it for {steps:,} steps, came {chosen.nearness:.0%} of the way "
        "from doing nothing to the demonstrations"
    )
    if chosen.exploit:
        return f"{came}, but the reward pays as well for {chosen.exploit}. Do not rely on it."
    if not near:
        return (
            f"{came}. That is not near: the reward may not teach what was shown. A larger "
            "budget (`budget=`), or observations that show more of the task, may help."
        )
    if chosen.doubt:
        return f"{came}, but an exploit is not ruled out. {chosen.doubt}"
    return f"{came}, and a search found no exploit."
