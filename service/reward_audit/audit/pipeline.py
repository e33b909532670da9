"""The audit, stage by stage. The library, the worker, the tests and the benchmarks all run this."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from reward_audit.audit import describing, run_checks, search_stage, terms
from reward_audit.audit.case import Case
from reward_audit.audit.inputs import AuditInputs, demonstrations, gather, opened
from reward_audit.core.errors import InputError
from reward_audit.core.threads import beside
from reward_audit.evidence.exploration import explore
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.journal import Journal
from reward_audit.judges.objective import Objective
from reward_audit.models import exports
from reward_audit.models.opening import Opened
from reward_audit.presentation import chart_data, replays
from reward_audit_client.resources.audits import Audit, Check, RewardSummary
from reward_audit_client.resources.parity import PARITY_KEY

UNSOUND = "Nothing else was analysed: the model is not a finite function of one transition."


def audit(inputs: AuditInputs, journal: Journal[Audit]) -> Audit:
    """Fill in `journal.result`, whose `settings` say what to do."""
    result, request = journal.result, journal.result.settings
    with journal.stage("evaluate"):
        case, model = open_case(inputs, journal)
        result.devices["evaluate"] = model.device
        checks = run_checks.basic_checks(case)
    device = case.evidence.device.type
    # Potentials of discrete states are tables, which scipy solves.
    shaping_device = "cpu" if case.evidence.given.discrete_states else device
    if _is_sound(case, checks):
        with journal.stage("coverage", shaping_device):
            case = _explored(case, journal)
            result.coverage = case.evidence.coverage
        checks = run_checks.basic_checks(case) if case.evidence.added else checks
    result.terms = result.terms or terms.on_the_data(case.reward)
    if not _is_sound(case, checks):
        journal.note(UNSOUND)
        result.checks, result.verdict = checks, run_checks.verdict_of_unsound(checks)
        replays.save_cited(case, journal)
        return result
    _require_sound_reference(case)
    due = [step for step in ("simplify", "formula") if request.runs(step)]
    due = [step for step in due if not journal.finished(step)]
    if "simplify" in due:
        # Its networks train on one thread, so the formula is fitted meanwhile.
        with (
            journal.stage("simplify", shaping_device),
            beside(case.reward.formula_for_later()) if "formula" in due else nullcontext(),
        ):
            rows = inputs.recording.source_rows if inputs.recording else None
            describing.simplify(case.reward, model.graph, rows, journal)
            if run_checks.lacks_coverage(case):
                journal.note(describing.TOO_LOW)
    if "formula" in due:
        with journal.stage("formula", device):
            describing.formula(case.reward, journal)
    if request.runs("checks"):
        # A task's own table is planned on exactly, and takes no search.
        if (request.search or case.plan) and not journal.finished("search"):
            with journal.stage("search"):
                search_stage.run(case, inputs.kept, journal)
        with journal.stage("checks", device):
            case.searched, case.trained, case.named = result.search, result.trial, result.terms
            case.search_missing = result.search_missing
            _judge(case, checks, result)
            replays.save_cited(case, journal)
    return result


def open_case(inputs: AuditInputs, journal: Journal[Audit]) -> tuple[Case, Opened]:
    evidence, request = gather(inputs, journal), journal.result.settings
    model = opened(inputs.model, evidence)
    reward = RewardAnalysis(
        model.reward, evidence, model.epsilon, request.redistribute, journal.progress
    )
    reference = None
    if inputs.reference is not None:
        other = opened(inputs.reference, evidence, "reference")
        reference = replace(reward, model=other.reward, epsilon=other.epsilon)
    objective = None
    if inputs.gate.objective:
        objective = RewardAnalysis(Objective.of(inputs.gate.objective, evidence), evidence)
    shown = demonstrations(inputs, evidence, model.reward)
    _describe(reward, model, journal)
    parity = model.metadata.get(PARITY_KEY)
    return Case(reward, request, inputs.gate, reference, parity, objective, shown), model


def _describe(reward: RewardAnalysis, model: Opened, journal: Journal[Audit]) -> None:
    result, gamma = journal.result, reward.evidence.gamma
    result.device, result.binding = reward.evidence.device.type, model.binding
    result.highlights = chart_data.highlights(reward)
    if len(finite := reward.given[np.isfinite(reward.given)]):
        figures = finite.mean(), finite.std(), finite.min(), finite.max()
        result.reward = RewardSummary(*map(float, figures))
    if (made_for := model.metadata.get(f"{exports.PREFIX}gamma")) not in (None, repr(gamma)):
        journal.note(f"The model was simplified for gamma {made_for}, and this audit uses {gamma}.")
    journal.note(*model.notes)


def _is_sound(case: Case, checks: list[Check]) -> bool:
    fault = next((check for check in checks if check.status != "pass"), None)
    if fault and not case.request.runs("checks"):
        code = "non_finite_reward" if fault.name == "finite" else "unsound_model"
        raise InputError(code, f"{fault.message} Run the checks to see where.")
    return fault is None


def _require_sound_reference(case: Case) -> None:
    for check in (
        run_checks.basic_checks(replace(case, reward=case.reference)) if case.reference else []
    ):
        if check.status != "pass":
            raise InputError("unsound_model", f"The reference cannot serve. {check.message}")


def _explored(case: Case, journal: Journal[Audit]) -> Case:
    added, note = explore(case.evidence, run_checks.lacks_coverage(case))
    journal.note(*[note] if note else [])
    if added is None:
        return case
    evidence = replace(case.evidence, added=added)
    reward = replace(case.reward, evidence=evidence)
    reference, objective = (
        each and replace(each, evidence=evidence) for each in (case.reference, case.objective)
    )
    return replace(case, reward=reward, reference=reference, objective=objective)


def _judge(case: Case, basic: list[Check], result: Audit) -> None:
    checks, result.verdict = run_checks.checks_and_verdict(case)
    result.checks, result.comparison = basic + checks, case.comparison
    result.highlights += chart_data.furthest("reference", case.compared)
    result.highlights += chart_data.furthest("log", case.log)
