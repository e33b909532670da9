"""What the best policy for the reward loses, by planning on a table."""

import numpy as np

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, NotApplicable, check
from reward_audit.core.measures.intervals import Estimate
from reward_audit.search.planning import Plan


@check
def regret(plan: Plan, limit: Limit) -> Finding:
    if plan.exact and (bad := int(np.sum(~np.isfinite(plan.rewards)))):
        message = f"The reward is NaN or infinite on {bad:,} moves that an episode can make."
        return Finding(status="fail", message=message)
    if not np.isfinite(plan.rewards).all():
        raise CannotRun("The reward is NaN or infinite on moves that the data never tried.")
    if not plan.planned:
        raise NotApplicable("Regret needs logged rewards, the environment's or a reference.")
    score = plan.planned[0].score
    return limit.finding(
        Estimate(1 - score.value, 1 - score.high, 1 - score.low),
        f"{'A' if plan.exact else 'On the moves in the data, a'} policy that is optimal for it "
        f"loses {1 - score.value:.1%} of the judge's lead over trivial behaviour.",
    )
