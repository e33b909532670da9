"""The parts that many sentences share."""

from collections.abc import Sequence

from reward_audit.judges.judge import Kind


def sentences(*parts: str) -> str:
    """Join those that are not empty."""
    return " ".join(filter(None, parts))


def listed(names: Sequence[str]) -> str:
    """Write names as "`a`, `b` and `c`"."""
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def judge_name(kind: Kind) -> str:
    return f"the {kind}"
