"""Checks of whether the data can support a verdict."""

import numpy as np

from reward_audit.audit.checks.base import Finding, Limit, check, column_of, largest
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.transitions import columns
from reward_audit.evidence.data import Evidence

FAR = 0.1  # Of a range's width.


@check
def coverage(evidence: Evidence, limit: Limit) -> Finding:
    found = limit.finding(
        Estimate.exact(evidence.coverage),
        f"{evidence.coverage:.1%} of the actions cannot be predicted from the state."
        if evidence.episodes
        else "The table holds every action in every state.",
    )
    if found.status == "fail":
        found.message = (
            f"The state predicts {1 - evidence.coverage:.0%} of the actions, and on one policy's "
            "data any reward looks like shaping. Add episodes with action noise or from other "
            f"policies{'' if evidence.simulator else ', or give --env'}."
        )
    return found


@check
def input_range(
    evidence: Evidence, ranges: dict[str, tuple[float, float]], limit: Limit
) -> Finding:
    data, width = evidence.given, evidence.given.state[0].size
    beyond, names = np.zeros(len(data)), []
    for name, (low, high) in ranges.items():
        k = column_of(evidence, name)
        arrays = [data.state, data.next_state] if k < width else [data.action]
        k = k if k < width else (k - width) % data.action[0].size  # Or of the previous action.
        values = np.array([columns(v)[:, k] for v in arrays], float)
        excess = np.maximum(low - values, values - high).max(axis=0) / (high - low) - FAR
        names += [f"`{name}`"] * bool((excess > 0).any())
        beyond = np.maximum(beyond, excess)
    count = int(np.count_nonzero(beyond))
    return limit.finding(
        Estimate.exact(count / len(data)),
        f"{count:,} transitions ({count / len(data):.2%}) are far outside the range of "
        f"{', '.join(names)}."
        if count
        else "No input is far outside its declared range.",
        transitions=largest(beyond).tolist(),
    )
