"""A check as the audit reports it: with the status that it counts as, why, and what to do."""

from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import CheckResult
from reward_audit.audit.verdict import Measurement
from reward_audit.judges.judge import Kind
from reward_audit.presentation import formulas
from reward_audit.presentation.checks import common as messages
from reward_audit.presentation.phrases import sentences
from reward_audit_client.resources.audits import Check, CheckStatus
from reward_audit_client.resources.checks import CheckRow


def basic(row: CheckRow, result: CheckResult) -> Check:
    """Report a check that counts as it measured."""
    step = "" if result.has_advice else _next_step(row, result.status, [])
    return _check(row, result, result.status, sentences(result.message, step), [])


def counted(
    case: Case,
    row: CheckRow,
    result: CheckResult,
    measured: Measurement,
    status: CheckStatus,
    excused: bool,
) -> Check:
    """Report a check that the rule counts as `status`. Good behaviour may have `excused` it."""
    changed = status != result.status
    thin = changed and result.status in ("pass", "warn")
    why = messages.THIN if thin else _why_softened(case, measured, excused) if changed else ""
    if result.has_advice or status == "pass" or thin:
        return _check(row, result, status, sentences(result.message, why), [])
    difference, differs_in = _difference(case, row)
    step = messages.HARMLESS if excused else _next_step(row, status, differs_in)
    message = sentences(result.message, "" if result.has_difference else difference, why, step)
    return _check(row, result, status, message, differs_in)


def exploit(case: Case, row: CheckRow, result: CheckResult, status: CheckStatus) -> Check:
    """Report the search. Short of a failure, its own message says what would settle it."""
    if result.has_advice or status == "pass":
        return _check(row, result, status, result.message, [])
    # Of a reward with named terms, the message names one of its own.
    difference, differs_in = ("", []) if case.reward.terms else _difference(case, row)
    remedy = messages.CHANGE_THE_ENVIRONMENT if case.reward.is_own else row.next_step
    step = remedy if status == "fail" else ""
    return _check(row, result, status, sentences(result.message, difference, step), differs_in)


def no_judge(case: Case) -> Check:
    """Report that nothing could vouch for the reward."""
    judges = case.judges
    if judges.success:
        return Check(name="judge", status="inconclusive", message=messages.SUCCESS_NOT_SHOWN)
    logged = case.evidence.data.logged is not None and not (case.reward.is_own and judges.objective)
    message = messages.no_judge(
        demonstrations_unsearched=bool(judges.demonstrations and not case.search),
        is_copy=Kind.REFERENCE in judges.copies or (logged and Kind.LOG in judges.copies),
        had_any=bool(case.search or judges.preferences or case.evidence.simulator),
    )
    return Check(name="judge", status="inconclusive", message=message)


def _why_softened(case: Case, measured: Measurement, excused: bool) -> str:
    if excused:
        return messages.GOOD_ANYWAY
    if measured.may_fail:
        return messages.UNSETTLED
    guessed = measured.status == "fail" and case.last_steps_in_doubt
    return messages.LAST_STEPS_GUESSED if guessed else ""


def _difference(case: Case, row: CheckRow) -> tuple[str, list[str]]:
    """How the reward differs from the row's judge, and in which features, if a formula says."""
    judges = case.judges
    agreement = {
        None: None,
        "objective": judges.objective_agreement,
        "log": judges.log_agreement,
        "reference": judges.reference_agreement,
        "first": next(iter(judges.agreements), None),
    }[row.against]
    if agreement is None or agreement.equivalent:
        return "", []
    formula = formulas.difference(agreement)
    return (formula.message, [term.feature for term in formula.terms]) if formula.fits else ("", [])


def _next_step(row: CheckRow, status: CheckStatus, differs_in: list[str]) -> str:
    """An inconclusive check has its own."""
    if status in ("pass", "inconclusive"):
        return ""
    return row.next_step_with_terms if differs_in and row.next_step_with_terms else row.next_step


def _check(
    row: CheckRow, result: CheckResult, status: CheckStatus, message: str, differs_in: list[str]
) -> Check:
    return Check(
        name=row.name,
        status=status,
        message=message,
        value=result.figures.value,
        low=result.figures.low,
        high=result.figures.high,
        threshold=result.figures.threshold,
        transitions=list(result.transitions),
        episodes=list(result.episodes),
        differs_in=differs_in,
    )
