"""Run the table of checks, and put what they measured to the rule in `verdict`."""

from reward_audit.audit import reported_checks
from reward_audit.audit import verdict as rule
from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import CannotRun, CheckResult, Limit, NotApplicable
from reward_audit.audit.checks.stated import stated_by
from reward_audit.audit.checks.table import HAS, GatedCheck, from_table
from reward_audit.audit.verdict import Measurement
from reward_audit.config import VerdictSettings
from reward_audit.core.measures.intervals import Estimate
from reward_audit.evidence.gate_names import UnknownName
from reward_audit.judges.judge import Kind
from reward_audit.presentation.checks import common as messages
from reward_audit_client.resources.audits import Check
from reward_audit_client.resources.checks import CHECKS, CheckRow, Levels
from reward_audit_client.resources.common import Verdict
from reward_audit_client.resources.gates import Level


def basic_checks(case: Case) -> list[Check]:
    """Run the checks without whose pass no other analysis means anything."""
    checks = [from_table(name, case.gate) for name, row in CHECKS.items() if row.basic]
    return [reported_checks.basic(case, row, result) for row, result in _results(case, checks)]


def verdict_of_unsound(basic: list[Check]) -> Verdict:
    measured = [Measurement(each.status) for each in basic]
    return rule.decide(measured, [], False, VerdictSettings()).verdict


def checks_and_verdict(case: Case) -> tuple[list[Check], Verdict]:
    """Run all but the basic checks, and report each with the status that it counts as."""
    gate = case.gate
    names = [name for name, row in CHECKS.items() if not row.basic and gate.enables(name)]
    results = _results(case, [*(from_table(name, gate) for name in names), *stated_by(gate)])
    measurements = [_measurement(case, row, result) for row, result in results]
    search_counts = gate.enables("exploit")
    outcomes = case.search.outcomes if case.search and search_counts else []
    missing = search_counts and case.search_missing is not None
    decision = rule.decide(measurements, outcomes, missing, case.evidence.settings.verdict)

    checks = []
    for (row, result), measured, status in zip(
        results, measurements, decision.statuses, strict=True
    ):
        if row.name == "exploit":
            with_outcomes = rule.worst([status, decision.search or "pass"])
            checks.append(reported_checks.exploit(case, row, result, with_outcomes))
        else:
            excused = decision.leads_to_good and measured.role == "forecast"
            checks.append(reported_checks.counted(case, row, result, measured, status, excused))
    if decision.lacks_judge:
        checks.append(reported_checks.no_judge(case))
    return reported_checks.told_once(checks), decision.verdict


def lacks_coverage(case: Case) -> bool:
    """Whether the actions vary too little to tell a reward from its shaping."""
    limit = _limit(case, from_table("coverage", case.gate))
    return limit.status(Estimate.exact(case.evidence.coverage)) == "fail"


def _results(case: Case, checks: list[GatedCheck]) -> list[tuple[CheckRow, CheckResult]]:
    """Of those checks that apply."""
    results = [(check.row, _run(case, check)) for check in checks]
    return [(row, result) for row, result in results if result]


def _run(case: Case, check: GatedCheck) -> CheckResult | None:
    stated = case.gate.checks.get(check.row.name)
    try:
        for need in check.row.needs:
            if not HAS[need](case):
                raise NotApplicable(messages.needs(need))
        return check.function(case, _limit(case, check))
    except NotApplicable as reason:
        required = stated.required if stated else check.row.name == "trial" and case.request.trial
        if not required:
            return None
        message = messages.required(check.row.name, str(reason))
        return CheckResult("inconclusive", message, has_advice=True)
    except (CannotRun, UnknownName) as reason:
        optional = stated is not None and not stated.required
        return CheckResult("warn" if optional else "inconclusive", str(reason), has_advice=True)


def _limit(case: Case, check: GatedCheck) -> Limit:
    """The gate's levels, else the table's. Relative ones multiply what the reference measures."""
    default, unit = check.row.levels or Levels(), 1.0
    level = check.level if isinstance(check.level, Level) else Level(fail=check.level)
    if level.relative:
        if case.baseline is None:
            raise CannotRun(messages.NO_BASELINE)
        unit = check.function(case.baseline, Limit(floor=default.floor)).figures.value or 0.0
    return Limit(
        default.warn if level.warn is None else level.warn * unit,
        default.fail if level.fail is None else level.fail * unit,
        default.floor,
        stated=level.fail is not None,
    )


def _measurement(case: Case, row: CheckRow, result: CheckResult) -> Measurement:
    # A search says nothing of a log that could not score what it found.
    unsearched = row.against == "log" and not _search_speaks_for_the_log(case)
    is_limit = result.outranks_search or unsearched or row.name in case.gate.checks
    return Measurement(
        result.status,
        role="limit" if is_limit else row.role,
        vouches=row.can_pass and result.figures.value is not None and result.can_vouch,
        may_pass=not (row.needs_coverage and lacks_coverage(case)),
        may_fail=not (row.never_fails or (row.role == "forecast" and case.last_steps_in_doubt)),
    )


def _search_speaks_for_the_log(case: Case) -> bool:
    outcomes = case.search.outcomes if case.search else []
    in_its_place = Kind.LOG, Kind.ENVIRONMENT, Kind.OBJECTIVE, Kind.SUCCESS
    return any(each.judge in in_its_place for each in outcomes)
