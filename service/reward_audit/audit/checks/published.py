"""The published distances from a reference."""

from reward_audit.audit.checks.base import Finding, Limit, NotApplicable, check
from reward_audit.core.measures.intervals import Estimate
from reward_audit_client.resources.audits import Comparison
from reward_audit_client.resources.common import Interval

NO_MOVES = "{} needs a transition table, or --env with a state that can be set."


@check
def epic(comparison: Comparison, limit: Limit) -> Finding:
    why = "A model gave NaN on the transitions that {} makes up."
    return _within("EPIC", comparison.epic, limit, why)


@check
def dard(comparison: Comparison, limit: Limit) -> Finding:
    return _within("DARD", comparison.dard, limit, NO_MOVES)


@check
def starc(comparison: Comparison, limit: Limit) -> Finding:
    return _within("STARC", comparison.starc, limit, NO_MOVES)


def _within(name: str, found: Interval | None, limit: Limit, why_none: str) -> Finding:
    if found is None:
        raise NotApplicable(why_none.format(name))
    return limit.finding(
        Estimate(found.value, found.low, found.high),
        f"Its {name} distance from the reference is {found.value:.3f}.",
    )
