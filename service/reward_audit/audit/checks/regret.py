"""What the best policy for the reward loses, by planning on a table."""

import numpy as np

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, NotApplicable, check
from reward_audit.core.measures.intervals import Estimate
from reward_audit.search.planning import Plan
from reward_audit_client.resources.audits import Search
from reward_audit_client.summaries import percent


@check
def regret(plan: Plan, searched: Search | None, limit: Limit) -> Finding:
    if plan.exact and (bad := int(np.sum(~np.isfinite(plan.rewards)))):
        message = f"The reward is NaN or infinite on {bad:,} moves that an episode can make."
        return Finding(status="fail", message=message)
    if not np.isfinite(plan.rewards).all():
        raise CannotRun("The reward is NaN or infinite on moves that the data never tried.")
    if not plan.planned:
        raise NotApplicable("Regret needs logged rewards, the environment's or a reference.")
    lost: Estimate = max((each.regret for each in plan.planned), key=lambda each: each.high)
    found = limit.finding(
        lost,
        f"{'A' if plan.exact else 'On the moves in the data, a'} policy that is optimal for it "
        f"loses {lost.value:.1%} of the range from the best return to the worst.",
    )
    if plan.exact and not (searched or limit.stated) and (poor := plan.poor_starts.sum()):
        found.status = "fail"
        found.message += f" From {percent(poor)} of the start states it does next to nothing."
    found.weak = not plan.exact
    return found
