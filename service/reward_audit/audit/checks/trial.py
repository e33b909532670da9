"""What training from scratch on the reward showed."""

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, check
from reward_audit.core.measures.intervals import Estimate
from reward_audit_client.resources.audits import Trial


@check
def trial(trained: Trial, limit: Limit) -> Finding:
    ours, true, random = trained.on_model, trained.on_true_reward, trained.random
    seen = (
        f"After {trained.steps:,} steps a policy trained on it earns {ours.value:.4g}, one trained "
        f"on the judge's reward {true.value:.4g}, and random actions {random.value:.4g}."
    )
    if true.low <= random.high:
        raise CannotRun(f"{seen} The budget is too short to tell: raise --trial-steps.")
    span = true.value - random.value
    share = Estimate(*((v - random.value) / span for v in (ours.value, ours.low, ours.high)))
    return limit.finding(
        share,
        f"{seen} Its progress, with random at 0 and the judge's reward at 1, is {share.value:.2f}.",
        "raise --trial-steps",
    )
