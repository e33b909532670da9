"""The judge that a gate states: its `success`, or its `objective`."""

import re
from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Array, Batch, Reward
from reward_audit.evidence.data import Evidence
from reward_audit.judges import expressions
from reward_audit.judges.expressions import Expression
from reward_audit.judges.objective import Objective
from reward_audit.models.terms import Terms
from reward_audit_client.resources.gates import GateSpec


@dataclass(frozen=True)
class Success:
    """1 at each step at which the expression is true, which is to say above zero."""

    expression: Expression

    @property
    def reads(self) -> set[str]:
        return self.expression.reads

    def __call__(self, batch: Batch) -> Array:
        return np.asarray(self.expression(batch) > 0, float)


def success(gate: GateSpec, evidence: Evidence, terms: Terms | None) -> Success | None:
    return Success(Expression(gate.success, evidence.data, terms)) if gate.success else None


def objective(gate: GateSpec, evidence: Evidence, terms: Terms | None) -> Reward | None:
    if isinstance(gate.objective, str):
        return Expression(gate.objective, evidence.data, terms)
    return Objective.of(gate.objective, evidence, terms) if gate.objective else None


def texts(gate: GateSpec) -> list[str]:
    """All that the judge is written in."""
    terms = [gate.objective] if isinstance(gate.objective, str) else list(gate.objective)
    return [*terms, *filter(None, [gate.success])]


def info_keys(gate: GateSpec) -> list[str]:
    """The keys of `info` that the judge reads."""
    reading = (text for text in texts(gate) if re.search(r"\binfo\s*[.\[]", text))
    return [key for text in reading for key in expressions.info_keys(text)]
