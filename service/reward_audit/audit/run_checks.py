"""Run the table of checks, and decide. Whatever is not shown to pass is inconclusive."""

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
from reward_audit.core.measures.intervals import Estimate
from reward_audit_client.resources.audits import Check, CheckStatus
from reward_audit_client.resources.checks import CHECKS, NEEDS, CheckRow, Levels
from reward_audit_client.resources.common import Verdict
from reward_audit_client.resources.gates import Level

GOOD_ANYWAY = " It leads to good behaviour all the same."
Function = Callable[..., Finding]

for _module in pkgutil.iter_modules(package.__path__):
    importlib.import_module(f"{package.__name__}.{_module.name}")


def basic_checks(case: Case) -> list[Check]:
    """No other analysis means anything unless these pass."""
    found = [_run(case, row, FUNCTIONS[name]) for name, row in CHECKS.items() if row.basic]
    return [_public(advice.with_next_step(each)) for each in found if each]


def other_checks(case: Case) -> list[Check]:
    wanted: list[tuple[CheckRow, Function, Level | float | None]] = [
        (row, FUNCTIONS[name], case.gate.checks.get(name))
        for name, row in CHECKS.items()
        if not row.basic and case.enabled(name)
    ]
    wanted += [(each.row, each.function, each.level) for each in stated(case.gate)]
    found = [(row, _run(case, row, function, level)) for row, function, level in wanted]
    checks = [_settled(case, row, finding) for row, finding in found if finding]
    judged = (f for row, f in found if f and row.can_pass and f.value is not None)
    if all(f.weak and f.status != "fail" for f in judged):
        checks.append(Check(name="judge", status="inconclusive", message=_no_judge(case)))
    return checks


def _no_judge(case: Case) -> str:
    wanted = (
        "Give an `objective` in the gate, logged rewards that vary, or a --reference other than "
        "the model itself"
    )
    if case.demonstrations and not case.searched:
        return (
            "Demonstrations can pass a reward only after a search, and none ran. Give --env, and "
            "leave the search on."
        )
    if case.searched or case.preferences or case.evidence.simulator:
        return f"No check could vouch that the reward pays for the task. {wanted}."
    return (
        f"Nothing says what the task is, and a pass needs that. {wanted}; or --preferences, "
        "--demonstrations or --env."
    )


def decide(checks: list[Check]) -> Verdict:
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    return "inconclusive" if "inconclusive" in statuses or not checks else "pass"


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


def _settled(case: Case, row: CheckRow, found: Finding) -> Check:
    """What a finding comes to, given the coverage and what the search showed."""
    good = case.searched is not None and case.searched.finding == "good"
    yields = good and row.yields and not found.firm and row.name not in case.gate.checks
    found.complete |= found.status == "pass"
    advice.name_the_difference(case, found)
    if row.never_fails and found.status == "fail":
        found.status = "inconclusive"
    elif found.status == "fail" and row.yields and case.guessing:
        found.status, found.message = "inconclusive", f"{found.message} {GUESSING}"
    if yields and found.status in ("fail", "inconclusive"):
        found.status, found.message = "warn", found.message + GOOD_ANYWAY
    elif row.needs_coverage and found.status in ("pass", "warn") and lacks_coverage(case):
        found.status = "warn" if yields else "inconclusive"
        found.message += " The coverage is too thin to rely on that: add noisier episodes."
    return _public(advice.with_next_step(found, harmless=yields))


def _public(found: Finding) -> Check:
    return Check(
        **{field.name: getattr(found, field.name) for field in msgspec.structs.fields(Check)}
    )
