"""Named terms that teach nothing, and those that do not add up to the reward."""

import numpy as np

from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import CheckResult, Limit
from reward_audit.core.measures.intervals import Estimate
from reward_audit.presentation import terms as messages


def terms(case: Case, limit: Limit) -> CheckResult:
    faulty = sum(term.fault is not None for term in case.named_terms)
    grade = limit.grade(Estimate.exact(faulty))
    message = messages.faults(case.named_terms, case.search is not None, case.settings.drowned)
    return CheckResult(grade.status, message, grade.figures)


def remainder(case: Case, limit: Limit) -> CheckResult:
    reward = case.reward
    assert reward.terms is not None
    rest = np.abs(reward.terms.paid(case.evidence.data)[:, -1])
    share = float(rest.sum() / (np.abs(reward.rewards).sum() or 1))
    grade = limit.grade(Estimate.exact(share))
    return CheckResult(grade.status, messages.remainder(share, (rest > 0).mean()), grade.figures)
