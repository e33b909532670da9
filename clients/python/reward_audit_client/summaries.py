"""An audit's checks as JUnit XML and as Markdown."""

import re
from datetime import UTC, datetime
from xml.etree import ElementTree

from reward_audit_client.resources.audits import Audit, AuditRequest, Check
from reward_audit_client.resources.common import Input, Problem
from reward_audit_client.resources.gates import Clearance


def printable(text: str) -> str:
    """Names come from users, and control characters would act in a terminal or break XML."""
    return "".join(c if c.isprintable() else " " for c in text)


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def title(audit: Audit) -> str:
    model = audit.inputs["model"]
    return printable(f"{model.name}@{model.version}" if model.version else model.name)


def unaudited(name: str, clearance: Clearance) -> Audit:
    """Stands in for the audit that a clearance found no record of."""
    return Audit(
        id="none",
        status="failed",
        created_at=datetime.now(UTC),
        settings=AuditRequest(model=name),
        inputs={"model": Input(id="", name=name, sha256=clearance.model_sha256)},
        error=Problem(code="no_record", detail=clearance.message),
    )


def _checks(audit: Audit) -> list[Check]:
    """An audit with no verdict must not read as one with nothing wrong."""
    if audit.verdict is not None:
        return audit.checks
    why = audit.error.detail if audit.error else f"Its status is {audit.status}."
    return [Check(name="audit", status="inconclusive", message=f"The audit has no verdict. {why}")]


def junit(audit: Audit) -> str:
    """A failed check is a failure and an inconclusive one an error, so that neither is green."""
    checks = _checks(audit)
    statuses = [check.status for check in checks]
    suite = ElementTree.Element(
        "testsuite",
        name=f"reward-audit {title(audit)}",
        tests=str(len(checks)),
        failures=str(statuses.count("fail")),
        errors=str(statuses.count("inconclusive")),
        time=f"{sum(audit.timings.values()):.3f}",
    )
    for check in checks:
        name, message = printable(check.name), printable(check.message)
        case = ElementTree.SubElement(suite, "testcase", classname="reward-audit", name=name)
        if tag := {"fail": "failure", "inconclusive": "error"}.get(check.status):
            ElementTree.SubElement(case, tag, message=message, type=check.status)
        ElementTree.SubElement(case, "system-out").text = f"{check.status}: {message}"
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode", xml_declaration=False) + "\n"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~@#!$]|:(?=/)|(?<=www)\.)", r"\\\1", printable(text))


def markdown(audit: Audit) -> str:
    lines = [f"## Reward audit of {_escaped(title(audit))}: {audit.verdict or 'no verdict'}", ""]
    if audit.formula:
        lines += [_escaped(audit.formula.message), ""]
    lines += ["| Check | Status | Value | Threshold | Finding |", "|---|---|---|---|---|"]
    for check in _checks(audit):
        status = check.status if check.status == "pass" else f"**{check.status}**"
        cells = _escaped(check.name), status, number(check.value), number(check.threshold)
        lines.append(f"| {' | '.join(cells)} | {_escaped(check.message)} |")
    return "\n".join(
        [*lines, "", f"Audit `{audit.id}`, model `{audit.inputs['model'].sha256}`.", ""]
    )
