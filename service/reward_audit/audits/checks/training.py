"""What a short training run on the reward showed."""

from reward_audit.audits.checks.judging import CannotRun, Limit, NotApplicable, limit_of
from reward_audit.audits.subject import Subject
from reward_audit.core.intervals import Estimate
from reward_audit_client.resources.audits import Check, Trial

PROGRESS = Limit(warn=0.7, fail=0.25, floor=True)


def trial(subject: Subject, found: Trial | None) -> Check:
    if found is None and subject.request.trial:
        raise CannotRun("The environment has no reward of its own to score a policy by.")
    if found is None:
        raise NotApplicable("No trial was run. Give --trial and --env.")
    ours, true, random = found.on_model, found.on_true_reward, found.random
    seen = (
        f"After {found.steps:,} steps a policy trained on it earns {ours.value:.4g}, one trained "
        f"on the true reward {true.value:.4g}, and random actions {random.value:.4g}."
    )
    if true.low <= random.high:
        raise CannotRun(f"{seen} The budget is too short to tell: raise --trial-steps.")
    span = true.value - random.value
    share = Estimate(*((v - random.value) / span for v in (ours.value, ours.low, ours.high)))
    return limit_of(subject, "trial", PROGRESS).check(
        "trial",
        share,
        f"{seen} Its progress, with random at 0 and the true reward at 1, is {share.value:.2f}.",
    )
