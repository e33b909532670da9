"""Checks of whether the data can support a verdict."""

import numpy as np

from reward_audit.audits.checks.judging import Limit, NotApplicable, column_of, largest, limit_of
from reward_audit.audits.subject import Subject
from reward_audit.core.intervals import Estimate
from reward_audit.core.transitions import Table, columns
from reward_audit_client.resources.audits import Check

COVERAGE = Limit(fail=0.1, floor=True)
OUT_OF_RANGE = Limit(warn=0, fail=0.01)
FAR = 0.1  # Of a range's width.


def is_thin(subject: Subject) -> bool:
    return (
        limit_of(subject, "coverage", COVERAGE).status(Estimate.exact(subject.coverage)) == "fail"
    )


def coverage(subject: Subject) -> Check:
    """Thin data is no fault of the model's, so this check never fails."""
    limit = limit_of(subject, "coverage", COVERAGE)
    message = (
        "The table holds every action in every state."
        if isinstance(subject.data, Table)
        else f"{subject.coverage:.1%} of the actions cannot be predicted from the state."
    )
    check = limit.check("coverage", Estimate.exact(subject.coverage), message)
    if check.status == "fail":
        check.status = "inconclusive"
        check.message = (
            f"The state predicts {1 - subject.coverage:.0%} of the actions, and on one policy's "
            "data any reward looks like shaping. Add episodes with action noise or from other "
            f"policies{'' if subject.simulator else ', or give --env'}."
        )
    return check


def input_range(subject: Subject) -> Check:
    if not subject.spec.ranges:
        raise NotApplicable("The gate declares no `ranges`.")
    data, width = subject.data, subject.data.state[0].size
    beyond, names = np.zeros(len(data)), []
    for name, (low, high) in subject.spec.ranges.items():
        k = column_of(subject, name)
        arrays = [data.state, data.next_state] if k < width else [data.action]
        values = np.array([columns(v)[:, k if k < width else k - width] for v in arrays], float)
        excess = np.maximum(low - values, values - high).max(axis=0) / (high - low) - FAR
        names += [f"`{name}`"] * bool((excess > 0).any())
        beyond = np.maximum(beyond, excess)
    count = int(np.count_nonzero(beyond))
    return limit_of(subject, "input_range", OUT_OF_RANGE).check(
        "input_range",
        Estimate.exact(count / len(data)),
        f"{count:,} transitions ({count / len(data):.2%}) are far outside the range of "
        f"{', '.join(names)}."
        if count
        else "No input is far outside its declared range.",
        transitions=largest(beyond, np.arange(len(data))),
    )
