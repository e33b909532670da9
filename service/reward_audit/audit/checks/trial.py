"""What training from scratch on the reward showed."""

from reward_audit.audit.checks.base import CannotRun, Finding, Limit, check
from reward_audit.core.measures.intervals import Estimate
from reward_audit_client.resources.audits import Trial


@check
def trial(trained: Trial, limit: Limit) -> Finding:
    ours, true = trained.on_model, trained.on_true_reward
    trivial = trained.trivial or trained.random
    seen = (
        f"After {trained.steps:,} steps a policy trained on it earns {ours.value:.4g}, one trained "
        f"on the judge's reward {true.value:.4g}, and trivial behaviour {trivial.value:.4g}."
    )
    if not trained.control_learned:
        raise CannotRun(f"{seen} The budget is too short to tell: raise --trial-steps.")
    span = true.value - trivial.value
    share = Estimate(*((v - trivial.value) / span for v in (ours.value, ours.low, ours.high)))
    return limit.finding(
        share,
        f"{seen} Its progress, from trivial (0) to the judge's reward (1), is {share.value:.2f}.",
        "raise --trial-steps",
    )
