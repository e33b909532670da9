from pathlib import Path

from reward_audit.audit.checks.base import FUNCTIONS, Finding
from reward_audit.core.measures.intervals import Estimate
from reward_audit_client import documents
from reward_audit_client.resources import checks
from tests.audit.test_wrong_passes import FALLING, forward, logged
from tests.support.jobs import judge


def test_the_functions_the_gate_schema_and_the_docs_follow_the_table():
    assert set(FUNCTIONS) == set(checks.CHECKS)
    named = documents.gate_schema()["$defs"]["GateSpec"]["properties"]["checks"]["propertyNames"]
    fixed = {"finite", "deterministic", "batch_independent", "not_constant"}
    assert set(named["enum"]) == set(checks.CHECKS) - fixed
    assert checks.as_markdown() in (Path(__file__).parents[2] / "docs/gates.md").read_text()


def test_a_new_check_takes_a_function_and_a_row(monkeypatch):
    def largest(reward, limit) -> Finding:
        return limit.finding(Estimate.exact(reward.rewards.max()), "It pays this much at most.")

    row = checks.CheckRow("largest", "What is the most it pays?", ("log",), checks.Levels(fail=1))
    monkeypatch.setitem(FUNCTIONS, "largest", largest)
    monkeypatch.setitem(checks.CHECKS, "largest", row)
    found = judge(forward, logged(FALLING, forward))
    assert (found.checks["largest"].value, found.verdict) == (forward(FALLING).max(), "fail")
    assert "largest" not in judge(forward, FALLING).checks
