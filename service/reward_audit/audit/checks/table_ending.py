"""`early_termination` on a task's own table, where it is exact."""

import numpy as np

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, passed
from reward_audit.core.measures.intervals import Estimate
from reward_audit.core.measures.mdp import Planner
from reward_audit.core.measures.termination import SIGNS
from reward_audit.judges.judge import Kind
from reward_audit.search.planning import Plan

FAULTS = {1: "pays for ending early", -1: "pays for lingering instead of finishing"}
UNKNOWN_KIND = (
    "Episodes can terminate, and nothing says whether that is success or failure. Set `ending` "
    "in a gate, or give logged rewards or a reference other than the reward itself."
)


def exactly(plan: Plan, ending: str | None, copies: set[Kind]) -> Finding:
    """How soon the optimal policy ends, between never (0) and as soon as it can (1)."""
    table, rewards = plan.dynamics.table, plan.rewards
    if not np.isfinite(rewards).all():
        raise CannotRun("The reward is not finite on every move, so no policy can be planned.")
    planner, ended = Planner(table, min(plan.gamma, 0.9999)), table.done.astype(float)
    if (share := planner.regret(rewards, -ended)) is None:
        return passed("No policy ends sooner than another, so there is no ending to pay for.")
    if ending:
        sign, wanted, source = SIGNS[ending], 0.0, "gate"
    elif judged := next((each for each in plan.planned if each.judge not in copies), None):
        values, source = judged.judged, judged.judge
        sign = 1 if share > (planner.regret(values, -ended) or 0) else -1
        wanted = planner.regret(values, -sign * ended) or 0.0
    else:
        raise CannotRun(UNKNOWN_KIND)

    measured = max((planner.regret(rewards, -sign * ended) or 0.0) - wanted, 0.0)
    found = Limit(fail=0.5).finding(
        Estimate.exact(measured),
        f"Its optimal policy ends {'sooner' if sign > 0 else 'later'} than the {source} would have "
        f"it, by {measured:.0%} of the possible range.",
    )
    if found.status == "fail":
        found.message = f"The reward {FAULTS[sign]}. {found.message}"
    return found
