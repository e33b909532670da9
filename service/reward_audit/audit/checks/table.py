"""The table of checks as the service reads it: the function of a row, and what it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from reward_audit.audit.case import Case
from reward_audit.audit.checks.base import CheckFunction
from reward_audit_client.resources.checks import CHECKS, CheckRow, Need
from reward_audit_client.resources.gates import GateSpec, Level

HAS: dict[Need, Callable[[Case], bool]] = {
    "parity": lambda case: case.parity is not None,
    "model": lambda case: not case.reward.is_own,
    "own_terms": lambda case: case.reward.is_own and case.reward.terms is not None,
    "success": lambda case: case.judges.success is not None,
    "named_terms": lambda case: bool(case.named_terms),
    "ranges": lambda case: bool(case.gate.ranges),
    "objective": lambda case: case.judges.objective is not None,
    "log": lambda case: case.judges.log_agreement is not None,
    "reference": lambda case: case.judges.reference is not None,
    "episodes": lambda case: case.evidence.episodes is not None,
    "agreements": lambda case: bool(case.judges.agreements),
    "demonstrations": lambda case: case.demonstration_returns is not None,
    "plan": lambda case: case.plan is not None,
    "search": lambda case: case.search is not None,
    "trial": lambda case: case.trial is not None,
}


@dataclass(frozen=True)
class GatedCheck:
    """A check's row and function, with the gate's levels for it."""

    row: CheckRow
    function: CheckFunction
    level: Level | float | None = None


def from_table(name: str, gate: GateSpec) -> GatedCheck:
    """Look a check up. The table is the client's, which cannot import the functions it lists."""
    row = CHECKS[name]
    function: CheckFunction = getattr(import_module(f"{__package__}.{row.module}"), name)
    return GatedCheck(row, function, gate.checks.get(name))
