"""What the checks of the data say."""

from collections.abc import Sequence

WHOLE_TABLE = "The table holds every action in every state."
IN_RANGE = "No input is far outside its declared range."


def coverage(share: float) -> str:
    return f"{share:.1%} of the actions cannot be predicted from the state."


def too_little_coverage(share: float, has_simulator: bool) -> str:
    or_else = "" if has_simulator else ", or give --env"
    return (
        f"The state predicts {1 - share:.0%} of the actions, and on one policy's data any reward "
        f"looks like shaping. Add episodes with action noise or from other policies{or_else}."
    )


def out_of_range(count: int, share: float, columns: Sequence[str]) -> str:
    names = ", ".join(f"`{name}`" for name in columns)
    return f"{count:,} transitions ({share:.2%}) are far outside the range of {names}."
