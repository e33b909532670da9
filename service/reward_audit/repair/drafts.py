"""From what audits found to a changed reward, ready for the next audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from reward_audit.audit.case import Case
from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import explored, open_case
from reward_audit.audit.search_setup import SearchSetup
from reward_audit.core.formulas.variables import Role, Variables, remembered
from reward_audit.journal import Journal
from reward_audit.judges.judge import Kind
from reward_audit.models.edits import Amounts, Edit
from reward_audit.models.opening import Opened, Submitted
from reward_audit.models.own_reward import REMAINDER
from reward_audit.models.patches import Patch, Patched
from reward_audit.presentation import repair_messages
from reward_audit.repair import files, order
from reward_audit.repair.in_pool import PoolProblem
from reward_audit.repair.on_table import TableProblem
from reward_audit.repair.problem import Original, RepairProblem, observed
from reward_audit.repair.rounds import RoundAudit, found_in
from reward_audit.repair.solver import RepairSolver
from reward_audit.search.pool import Pool
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.repairs import Change


@dataclass(frozen=True, eq=False)
class Draft:
    """A reward to audit: a file with the changes, or a patch where there can be no file.

    With no changes, it is the original. `remark` says how a file is called otherwise than that.
    """

    reward: Patch | Submitted | None = None
    changes: list[Change] = field(default_factory=list)
    weights: dict[str, float] | None = None
    size: float | None = None
    order_kept: float | None = None
    remark: str = ""


class Drafter:
    """Every draft is a change to the original, and no two are the same."""

    def __init__(self, inputs: AuditInputs, blank: Audit) -> None:
        self._inputs, self._blank = inputs, blank
        self._tried: list[Amounts] = []
        self.knows_good = True
        """False once an answer was asked for, and no good behaviour was known to aim at."""

    def answer(self, audits: Sequence[RoundAudit]) -> Draft | None:
        """Draft the smallest change that answers all that they found, if there is one."""
        if audits[-1].result.search is None:
            return None
        problem = self._on_table(audits[-1]) if audits[-1].is_on_table else self._in_pool(audits)
        self.knows_good = problem is not None
        if problem is None:
            return None
        solver = RepairSolver(problem, self._tried)
        if (amounts := solver.solve()) is None:
            return None
        self._tried.append(amounts)
        changes = [self._change(*each, solver.answers(*each)) for each in amounts.items()]
        return self._draft(amounts, changes, problem)

    def _on_table(self, audit: RoundAudit) -> RepairProblem | None:
        case, search = self._opened[0], audit.result.search
        assert case.plan is not None
        assert search is not None
        counted = {each.judge for each in search.outcomes}
        judges = {kind: each for kind, each in case.plan.judges.items() if kind in counted}
        return TableProblem(self._original, case, replace(case.plan, judges=judges))

    def _in_pool(self, audits: Sequence[RoundAudit]) -> RepairProblem | None:
        """Under the judge that decided the latest audit."""
        search, setup = audits[-1].result.search, self._setup
        assert search is not None
        judge = next(
            e for e in (setup.problem.judge, *setup.other_judges) if e.kind == search.judge
        )
        pool = Pool(replace(setup.problem, judge=judge), found_in(audits))
        wrong_ending = next((each.wrong_ending for each in audits if each.wrong_ending), None)
        return PoolProblem(self._original, pool, wrong_ending) if pool.comparison.has_good else None

    @cached_property
    def _opened(self) -> tuple[Case, Opened]:
        journal = Journal(self._blank)
        case, model = open_case(self._inputs, journal)
        return explored(case, self._inputs, journal), model

    @cached_property
    def _setup(self) -> SearchSetup:
        return SearchSetup.of(self._opened[0])

    @cached_property
    def _original(self) -> Original:
        case, model = self._opened
        data, discrete = case.evidence.data, case.evidence.data.discrete_states
        # An indicator for each of many states is wide, so those come only once.
        states: list[Role] = [observed(model.reward, True)] if discrete else ["state", "next_state"]
        earlier = remembered(data) if case.evidence.remembers else ()
        read = Variables.of(data, *states, "action", *earlier)
        variables = Variables((*read.blocks, *Variables.columns(data, "done").blocks))
        if model.graph:  # It cannot hold the gate's expression.
            return Original(model.reward, variables)
        stated = case.judges.scoring_models
        return Original(model.reward, variables, *map(stated.get, (Kind.SUCCESS, Kind.OBJECTIVE)))

    def _change(self, edit: Edit, amount: float, answers: str) -> Change:
        (case, model), variables = self._opened, self._original.variables
        term = None
        if edit.kind == "weight" and model.terms:
            term = model.terms.names[edit.number]
        elif edit.kind == "term":
            term = edit.feature.name(variables.names)
        elif edit.kind == "success":
            term = case.gate.success
        labels = case.evidence.column_labels.labels(variables)
        words = repair_messages.in_words(edit, amount, labels, term, case.reward.is_own)
        stated = edit.stated(amount)
        return Change(kind=edit.kind, description=words, amount=stated, answers=answers, term=term)

    def _draft(self, amounts: Amounts, changes: list[Change], problem: RepairProblem) -> Draft:
        (case, model), patch = self._opened, self._original.patch(amounts)
        evidence, weights = case.evidence, None
        if model.terms and patch.weights is not None:
            weights = dict(zip(model.terms.names, patch.weights.tolist(), strict=True))
            weights.pop(REMAINDER if case.reward.is_own else "", None)
        changed = Patched(model.reward, patch)
        order_kept = order.kept(evidence.recorded, model.reward, changed, evidence.gamma)
        draft = Draft(patch, changes, weights, problem.size(amounts), order_kept)
        if not (model.graph and (given := self._inputs.model)):
            return draft
        file, remark = files.model_file(given, model, patch, changes, evidence, problem.found.rows)
        return replace(draft, reward=file, remark=remark)
