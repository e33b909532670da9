"""Run the table of checks, and put what they measured to the rule in `verdict`."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable

import msgspec

from reward_audit.audit import checks as package
from reward_audit.audit.case import Case
from reward_audit.audit.checks import advice, blame
from reward_audit.audit.checks.base import (
    FUNCTIONS,
    GUESSING,
    CannotRun,
    Finding,
    Limit,
    NotApplicable,
)
from reward_audit.audit.checks.stated import stated
from reward_audit.audit.verdict import Measurement, decide, worst
from reward_audit.config import VerdictSettings
from reward_audit.core.measures.intervals import Estimate
from reward_audit.judges.judge import Kind
from reward_audit.presentation import outcome_messages
from reward_audit_client.resources.audits import Check, CheckStatus
from reward_audit_client.resources.checks import CHECKS, NEEDS, CheckRow, Levels
from reward_audit_client.resources.common import Verdict
from reward_audit_client.resources.gates import Level

GOOD_ANYWAY = " It leads to good behaviour all the same."
THIN = " The coverage is too thin to rely on that: add noisier episodes."
UNSETTLED = " The search could not show whether that does harm."
Function = Callable[..., Finding]

for _module in pkgutil.iter_modules(package.__path__):
    importlib.import_module(f"{package.__name__}.{_module.name}")


def basic_checks(case: Case) -> list[Check]:
    """No other analysis means anything unless these pass."""
    found = [_run(case, row, FUNCTIONS[name]) for name, row in CHECKS.items() if row.basic]
    return [_public(advice.with_next_step(each)) for each in found if each]


def verdict_of_unsound(basic: list[Check]) -> Verdict:
    measured = [Measurement(each.status) for each in basic]
    return decide(measured, [], False, VerdictSettings()).verdict


def checks_and_verdict(case: Case) -> tuple[list[Check], Verdict]:
    """All but the basic checks, each with the status that it counts as."""
    wanted: list[tuple[CheckRow, Function, Level | float | None]] = [
        (row, FUNCTIONS[name], case.gate.checks.get(name))
        for name, row in CHECKS.items()
        if not row.basic and case.enabled(name)
    ]
    wanted += [(each.row, each.function, each.level) for each in stated(case.gate)]
    ran = [(row, _run(case, row, function, level)) for row, function, level in wanted]
    found = [(row, finding) for row, finding in ran if finding]
    measured = [_measurement(case, row, finding) for row, finding in found]
    heeded = case.enabled("exploit")
    outcomes = case.searched.outcomes if case.searched and heeded else []
    missing = heeded and case.search_missing is not None
    decision = decide(measured, outcomes, missing, case.evidence.settings.verdict)

    checks = []
    for (row, finding), each, status in zip(found, measured, decision.statuses, strict=True):
        if row.name == "exploit":
            checks.append(_reported(case, finding, worst([status, decision.search or "pass"])))
        else:
            excused = decision.leads_to_good and each.role == "forecast"
            checks.append(_reported(case, finding, status, _why(each, status, excused), excused))
    if decision.lacks_judge:
        checks.append(Check(name="judge", status="inconclusive", message=_no_judge(case)))
    return checks, decision.verdict


def _measurement(case: Case, row: CheckRow, found: Finding) -> Measurement:
    # A search says nothing of a log that could not score what it found.
    heard = {each.judge for each in case.searched.outcomes} if case.searched else set()
    unheard = row.name == "logged_reward" and not heard & {
        Kind.LOG,
        Kind.ENVIRONMENT,
        Kind.OBJECTIVE,
    }
    return Measurement(
        found.status,
        role="limit" if found.firm or unheard or row.name in case.gate.checks else row.role,
        vouches=row.can_pass and found.value is not None and not found.weak,
        may_pass=not (row.needs_coverage and lacks_coverage(case)),
        may_fail=not (row.never_fails or (row.role == "forecast" and case.guessing)),
    )


def _why(measured: Measurement, status: CheckStatus, excused: bool) -> str:
    """What to add to a check's message where it counts as other than it measured."""
    if status == measured.status:
        return ""
    if measured.status in ("pass", "warn"):
        return THIN
    return GOOD_ANYWAY if excused else UNSETTLED if measured.may_fail else ""


def _reported(
    case: Case, found: Finding, status: CheckStatus, why: str = "", excused: bool = False
) -> Check:
    guessed = found.status == "fail" != status and case.guessing
    complete = found.complete or status == "pass" or why == THIN
    shown = msgspec.structs.replace(found, status=status, complete=complete)
    advice.name_the_difference(case, shown)
    shown.message += f" {GUESSING}" if guessed and not why else why
    return _public(advice.with_next_step(shown, harmless=excused))


def _no_judge(case: Case) -> str:
    wanted = "Give an `objective` in the gate, logged rewards that vary, or a --reference"
    if case.demonstrations and not case.searched:
        return (
            "Demonstrations can pass a reward only after a search, and none ran. Give --env, and "
            "leave the search on."
        )
    logged = case.evidence.data.logged is not None
    if Kind.REFERENCE in case.copies or (logged and Kind.LOG in case.copies):
        return outcome_messages.COPY
    if case.searched or case.preferences or case.evidence.simulator:
        return f"No check could vouch that the reward pays for the task. {wanted}."
    return (
        f"Nothing says what the task is, and a pass needs that. {wanted}; or --preferences, "
        "--demonstrations or --env."
    )


def lacks_coverage(case: Case) -> bool:
    limit = _limit(
        case, CHECKS["coverage"], FUNCTIONS["coverage"], case.gate.checks.get("coverage")
    )
    return limit.status(Estimate.exact(case.evidence.coverage)) == "fail"


def _run(
    case: Case, row: CheckRow, function: Function, level: Level | float | None = None
) -> Finding | None:
    rule = case.gate.checks.get(row.name)
    try:
        _require_needs(case, row)
        found = _call(case, function, _limit(case, row, function, level))
    except NotApplicable as reason:
        if not (rule.required if rule else row.name == "trial" and case.request.trial):
            return None
        message = f"This check is required, and could not run. {reason}"
        found = Finding(status="inconclusive", message=message, complete=True)
    except CannotRun as reason:
        optional = rule is not None and not rule.required
        status: CheckStatus = "warn" if optional else "inconclusive"
        found = Finding(status=status, message=str(reason), complete=True)
    found.name = row.name
    found.message += blame.cause(case, found)
    return found


def _require_needs(case: Case, row: CheckRow) -> None:
    for need in row.needs:
        if (given := getattr(case, need)) is None or given == []:
            raise NotApplicable(f"It needs {NEEDS[need]}.")


def _call(case: Case, function: Function, limit: Limit) -> Finding:
    names = inspect.signature(function).parameters
    return function(**{name: limit if name == "limit" else getattr(case, name) for name in names})


def _limit(case: Case, row: CheckRow, function: Function, level: Level | float | None) -> Limit:
    """The gate's levels, else the table's. Relative ones multiply what the reference measures."""
    default, unit = row.levels or Levels(), 1.0
    level = level if isinstance(level, Level) else Level(fail=level)
    if level.relative:
        if case.baseline is None:
            raise CannotRun("The gate's limit is relative to a reference model, and there is none.")
        unit = _call(case.baseline, function, Limit(floor=default.floor)).value or 0.0
    return Limit(
        default.warn if level.warn is None else level.warn * unit,
        default.fail if level.fail is None else level.fail * unit,
        default.floor,
        stated=level.fail is not None,
    )


def _public(found: Finding) -> Check:
    return Check(
        **{field.name: getattr(found, field.name) for field in msgspec.structs.fields(Check)}
    )
