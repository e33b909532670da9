"""Named terms that teach nothing."""

from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import CheckResult, Limit
from reward_audit.core.measures.intervals import Estimate
from reward_audit.presentation import terms as messages


def terms(case: Case, limit: Limit) -> CheckResult:
    faulty = sum(term.fault is not None for term in case.named_terms)
    grade = limit.grade(Estimate.exact(faulty))
    message = messages.faults(case.named_terms, case.search is not None, case.settings.drowned)
    return CheckResult(grade.status, message, grade.figures)
