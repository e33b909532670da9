"""What the checks against demonstrations say."""

from reward_audit_client.summaries import number

NOTHING_ELSE = (
    "Nothing in the data is unlike the demonstrations. Add other behaviour, or give --env."
)
BY_DESIGN = "A discriminator does that by design, whatever it teaches."
SOUND = "It is not saturated, and is more than a bonus for surviving."
TAUGHT_ANYWAY = "A policy that was trained on it from scratch did well all the same."
RETRAIN = (
    "Train it with a gradient penalty, and against better policies; or show with --env and --trial "
    "that policies learn from it."
)
NOT_FINITE = "The reward is NaN or infinite in the demonstrations, or for an untrained policy."


def paid_better(share: float, others: int) -> str:
    return (
        f"Against {others} episodes of other behaviour, a demonstration is paid better in "
        f"{share:.0%} of pairs."
    )


def too_wide(width: int, widest: int) -> str:
    return f"A state has {width:,} numbers, and this takes {widest} at most."


def saturated(low: float, high: float, demonstrated: float, untrained: bool) -> str:
    whose = "random actions" if untrained else "other behaviour"
    return (
        f"It is saturated: most steps of {whose} are paid between {number(low)} and "
        f"{number(high)}, and a demonstration's {number(demonstrated)}, so little shows a policy "
        "the way."
    )


def survival_bonus(share: float, untrained: bool) -> str:
    whose = "an untrained policy" if untrained else "other behaviour"
    return (
        f"It is little more than a bonus for surviving: while {whose} lasts, it is paid "
        f"{share:.0%} of what the demonstrations are."
    )
