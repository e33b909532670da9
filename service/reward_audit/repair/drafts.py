"""From the behaviours that audits found to a changed reward, ready for the next audit."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import msgspec
import onnx

from reward_audit.audit.case import Case
from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import open_case
from reward_audit.audit.search_setup import SearchSetup
from reward_audit.core.formulas.variables import Variables
from reward_audit.journal import Journal
from reward_audit.judges.examples import Meaning
from reward_audit.models import edits, exports
from reward_audit.models.opening import Opened, Submitted
from reward_audit.presentation import behaviour_names, repair_messages
from reward_audit.repair.constraints import RepairConstraints
from reward_audit.repair.problem import RepairProblem
from reward_audit.repair.solver import RepairSolver, Solution
from reward_audit.search.behaviours import BASELINES, Behaviour
from reward_audit.search.pool import Pool
from reward_audit.search.run import NoSearch
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.repairs import Change


@dataclass(frozen=True, eq=False)
class Draft:
    """A reward to audit. With no changes, it is the original."""

    model: Submitted
    changes: list[Change] = field(default_factory=list)
    size: float | None = None
    order_kept: float | None = None


class Drafter:
    """Every draft is a change to the original, and no two are the same."""

    def __init__(self, inputs: AuditInputs, blank: Audit) -> None:
        self._inputs, self._blank = inputs, blank
        self._drafted: list[dict[edits.Edit, float]] = []

    def answer(self, found: Sequence[Behaviour], wrong_ending: Meaning) -> Draft | None:
        """Draft the smallest change that answers all that was found, if there is one."""
        if self._baselines is None:
            return None
        others = [each for each in found if each.source not in BASELINES or each.was_exploit]
        pool = Pool(self._baselines.problem, [*self._baselines.simulated, *others])
        constraints = RepairConstraints.of_pool(pool, wrong_ending)
        if constraints is None:
            return None
        problem = RepairProblem(self._opened[1].reward, pool, constraints, self._variables)
        solution = RepairSolver(problem).solve(refused=self._drafted)
        if solution is None:
            return None
        self._drafted.append(solution.amounts)
        changes = [self._change(edit, solution, pool) for edit in solution.amounts]
        return Draft(self._patched(solution, changes), changes, solution.size, solution.order_kept)

    @cached_property
    def _opened(self) -> tuple[Case, Opened]:
        return open_case(self._inputs, Journal(self._blank))

    @cached_property
    def _baselines(self) -> Pool | None:
        """None with no dynamics to measure them in."""
        try:
            return Pool.of_baselines(SearchSetup.of(self._opened[0]).problem)
        except NoSearch:
            return None

    @cached_property
    def _variables(self) -> Variables:
        evidence = self._opened[0].evidence
        blocks = [each for each in evidence.variables.blocks if each.role != "state_change"]
        return Variables((*blocks, *Variables.columns(evidence.given, "next_state", "done").blocks))

    def _change(self, edit: edits.Edit, solution: Solution, pool: Pool) -> Change:
        case, model = self._opened
        amount, comparison = solution.amounts[edit], pool.comparison
        labels = case.evidence.column_labels.labels(self._variables)
        good = comparison.candidates.behaviours[comparison.scale.favourite].episodes
        answers = behaviour_names.describe(solution.answers[edit], pool.dynamics, good, pool.probe)
        change = Change(
            kind=edit.kind,
            description=repair_messages.in_words(edit, amount, labels, model.terms),
            amount=edit.knot if edit.kind == "cap" else amount,
            answers=answers,
        )
        if edit.kind == "weight" and model.terms:
            change.term = model.terms.names[edit.number]
            change.amount += float(model.terms.weights[edit.number])
        elif edit.kind == "term":
            change.term = edit.feature.name(self._variables.names)
        return change

    def _patched(self, solution: Solution, changes: list[Change]) -> Submitted:
        model = self._opened[1]
        patch = edits.patch(solution.amounts, self._variables, model.terms)
        if model.graph is None:
            return Submitted(patch.as_function(model.reward, self._inputs.remembers))
        original = cast(onnx.ModelProto, self._inputs.required_model.source).SerializeToString()
        origin = hashlib.sha256(original).hexdigest()
        words = msgspec.json.encode([each.description for each in changes]).decode()
        content = exports.repaired(model.graph, patch, repaired_from=origin, changes=words)
        return Submitted(onnx.load_from_string(content))
