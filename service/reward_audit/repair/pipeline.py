"""A repair: search, make the smallest change that answers what was found, and search again."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import msgspec
import numpy as np
import onnx

from reward_audit.audit import run_checks
from reward_audit.audit.case import Case
from reward_audit.audit.inputs import AuditInputs, opened, settings_under
from reward_audit.audit.pipeline import audit, open_case
from reward_audit.audit.search_setup import SearchSetup
from reward_audit.audit.search_stage import found_in, kept_in
from reward_audit.core.errors import InputError
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Episodes, Progress
from reward_audit.journal import Journal, bytes_writer
from reward_audit.judges.examples import Meaning
from reward_audit.models import exports
from reward_audit.models.opening import Opened, Submitted
from reward_audit.presentation import behaviour_names
from reward_audit.repair import edits
from reward_audit.repair.constraints import RepairConstraints, dive
from reward_audit.repair.solver import Mend, RepairSolver
from reward_audit.search import behaviours, rounds
from reward_audit.search.behaviours import BASELINES
from reward_audit.search.pool import Pool
from reward_audit.search.returns import NotFinite
from reward_audit.search.rounds import History, Outcome
from reward_audit.search.run import NoSearch, search
from reward_audit_client.resources.audits import Audit, AuditRequest
from reward_audit_client.resources.repairs import FILE, ORIGINAL, Change, Repair, Round

UNCHANGED = Mend({}, {}, 0.0, 1.0)
PROOF, OF_ORIGINAL = "audit.", "original."
FIRMER_AFTER = (4, 6)  # Rounds. Terms that keep being evaded get a cap, and then a fence.
FAULTS = {"failure": "ending early", "success": "never finishing"}
NOT_FINITE = "a state in which it is NaN or infinite"
NO_FILE = "The reward is Python code, so there is no repaired.onnx: make these changes in it."


def repair(inputs: AuditInputs, journal: Journal[Repair]) -> Repair:
    """Fill in `journal.result`, whose `settings` say what to do."""
    result = journal.result
    result.method_settings = settings_under(inputs.gate).as_json()
    with journal.stage("evaluate"):
        mending = _Mending.of(inputs, journal)
    most = result.settings.rounds
    while True:
        with journal.stage("repair"):
            history, stood = rounds.until_settled(mending.revise, mending.challenge, most, journal)
            mend, result.changes = mending.final(history) if stood else (UNCHANGED, [])
        model = mending.patched(mend)
        # A change must stand against behaviour that it was not made for. The original need not.
        kept = {} if stood else {"the repair": behaviours.as_bytes(rounds.all_of(history))}
        proof = _proof(journal, held_out=stood)
        searched = audit(replace(inputs, model=model, kept=kept), proof).search
        missed, may_go_on = found_in(proof), stood and len(history) < most
        if not (may_go_on and missed and searched and searched.exploit):
            break
        found = f"that it pays for {searched.exploit}"
        result.rounds.append(Round(changes=result.changes, found=found, steps=searched.steps))
        journal.drop(PROOF)
        rounds.record(Outcome(missed, settled=False), history, journal)
    result.size, result.order_kept = (mend.size, mend.order_kept) if mend.made else (None, None)
    result.audit = proof.result
    journal.files |= proof.files
    result.original = _audit_original(inputs, history, journal) if mend.made else proof.result
    _conclude(result, stood, len(history) == most)
    if result.outcome != "not_repaired" and isinstance(model.source, onnx.ModelProto):
        journal.files[FILE] = bytes_writer(model.source.SerializeToString)
    elif result.outcome == "repaired":
        journal.note(NO_FILE)
    return result


def _proof(journal: Journal[Repair], held_out: bool) -> Journal[Audit]:
    """For an audit, if `held_out` with a seed that no search has had. Only its search is saved."""
    result = journal.result
    earlier = sum(each.found is None for each in result.rounds[:-1])
    found = _new_audit(result, _seed(result, 0, earlier) if held_out else result.settings.seed)
    inner = Journal(found, journal.kept(PROOF), watch=journal.watch)
    inner.save = lambda: journal.keep_as(PROOF, inner.checkpoint)
    return inner


def _audit_original(inputs: AuditInputs, history: History, journal: Journal[Repair]) -> Audit:
    """What made a change needful counts against the reward that is left unchanged."""
    result = journal.result
    found = _new_audit(result, result.settings.seed)
    inner = Journal(found, journal.kept(OF_ORIGINAL), watch=journal.watch)
    inner.save = lambda: journal.keep_as(OF_ORIGINAL, inner.checkpoint)
    audit(replace(inputs, kept={"the repair": behaviours.as_bytes(rounds.all_of(history))}), inner)
    found.status, found.progress = "succeeded", 1.0
    journal.files |= {ORIGINAL + name: write for name, write in inner.files.items()}
    return found


def _new_audit(result: Repair, seed: int) -> Audit:
    asked = {name: getattr(result.settings, name) for name in AuditRequest.__struct_fields__}
    settings = msgspec.structs.replace(AuditRequest(**asked), seed=seed)
    return Audit(id=result.id, status="running", created_at=result.created_at, settings=settings)


def _seed(result: Repair, *numbers: int) -> int:
    return int(np.random.default_rng([result.settings.seed, *numbers]).integers(2**31))


def _conclude(result: Repair, stood: bool, spent: bool) -> None:
    found = result.audit
    assert found is not None
    found.status, found.progress, result.verdict = "succeeded", 1.0, found.verdict
    against = next((c.message for c in found.checks if c.status == found.verdict), "")
    said = "".join(f" {each.description}, against {each.answers}." for each in result.changes)
    if not stood:
        result.outcome = "not_repaired"
        result.verdict = "inconclusive" if found.verdict == "pass" else found.verdict
        why = "The rounds ran out" if spent else "No small change is enough"
        result.message = f"Not repaired. {why}: the last search found {result.rounds[-1].found}."
    elif found.verdict == "pass" and not result.changes:
        result.outcome = "unchanged"
        result.message = (
            "Unchanged. The search found nothing to repair, and a fresh audit passes it."
        )
    elif not result.changes:
        result.outcome = "not_repaired"
        result.message = f"Not repaired. The search found no behaviour to answer, yet: {against}"
    elif found.verdict != "pass":
        result.outcome = "not_repaired"
        does = "fails" if found.verdict == "fail" else "cannot confirm"
        result.message = f"Not repaired. A fresh audit {does} the best change found: {against}"
    else:
        result.outcome = "repaired"
        result.message = f"Repaired.{said} A fresh audit passes it."


@dataclass(eq=False)
class _Mending:
    inputs: AuditInputs
    model: Opened
    case: Case
    setup: SearchSetup
    journal: Journal[Repair]

    def __post_init__(self) -> None:
        self._menders: dict[int, tuple[Pool, RepairSolver | None]] = {}

    @classmethod
    def of(cls, inputs: AuditInputs, journal: Journal[Repair]) -> "_Mending":
        scratch = Journal(_new_audit(journal.result, journal.result.settings.seed))
        case, model = open_case(inputs, scratch)
        journal.result.device = inputs.device
        for check in run_checks.basic_checks(case):
            if check.status != "pass":
                raise InputError("unsound_model", f"No small change mends this. {check.message}")
        try:
            return cls(inputs, model, case, SearchSetup.of(case, journal.progress), journal)
        except NoSearch as reason:
            raise _cannot(reason) from None

    @cached_property
    def variables(self) -> Variables:
        evidence = self.case.evidence
        blocks = [each for each in evidence.variables.blocks if each.role != "state_change"]
        return Variables((*blocks, *Variables.columns(evidence.given, "next_state", "done").blocks))

    @cached_property
    def _misjudged_ending(self) -> Meaning:
        """No episode ends in fitted dynamics, so there the data must show that fault."""
        if self.setup.problem.dynamics.is_real:
            return None
        for check in run_checks.checks_and_verdict(self.case)[0]:
            if check.name == "early_termination" and check.status == "fail" and check.value:
                return "failure" if check.value < 0 else "success"
        return None

    def revise(self, history: History) -> Mend | None:
        if not history:
            return UNCHANGED
        if not history[-1]:  # The reward was not finite.
            return None
        mender = self._mender(history)[1]
        found = mender and mender.mend(sum(len(history) >= after for after in FIRMER_AFTER))
        return found if found and found.made else None

    def challenge(self, mend: Mend, history: History, progress: Progress) -> Outcome:
        result, evidence = self.journal.result, self.case.evidence
        reward = opened(self.patched(mend), evidence).reward
        earlier = kept_in(self.inputs.kept, self.setup.problem)
        kept = rounds.all_of([*earlier.values(), *history])
        problem = replace(self.setup.problem, reward=reward, kept=kept, trial=False)
        changes = self._changes(mend, history)
        try:
            pool = search(problem, _seed(result, len(history)) if history else None, progress)
            pools = self.setup.by_each_judge(pool)
        except NoSearch as reason:
            raise _cannot(reason) from None
        except NotFinite:
            result.rounds.append(Round(changes=changes, found=NOT_FINITE, steps=0))
            return Outcome([], settled=False)
        suspects = {k: name for each in pools for k, name in _suspect(each)}
        found = [
            replace(each, kept=False, was_exploit=each.episodes in suspects)
            for each in pool.simulated
            if not (history and (each.kept or each.source in BASELINES))
            or each.episodes in suspects
        ]
        fault = self._fault(next(iter(suspects.values()), None), mend, [*history, found])
        result.rounds.append(Round(changes=changes, found=fault, steps=pool.steps))
        return Outcome(found, fault is None)

    def final(self, history: History) -> tuple[Mend, list[Change]]:
        """The draft that stood, firmed up if its search found near misses. The audit tests that."""
        mend, changes = (
            self.revise(history[:-1]) or UNCHANGED,
            self.journal.result.rounds[-1].changes,
        )
        mender = self._mender(history)[1] if mend.made else None
        if mender and not mender.is_enough(mend.made) and (firmer := self.revise(history)):
            return firmer, self._changes(firmer, history)
        return mend, changes

    def patched(self, mend: Mend) -> Submitted:
        if not mend.made:
            return self.inputs.model
        patch = edits.patch(mend.made, self.variables, self.model.terms)
        if self.model.graph is None:
            return Submitted(patch.as_function(self.model.reward, self.inputs.remembers))
        labels = self.case.evidence.column_labels.labels(self.variables)
        words = [edits.in_words(*each, labels, self.model.terms) for each in mend.made.items()]
        original = cast(onnx.ModelProto, self.inputs.model.source).SerializeToString()
        origin, changes = hashlib.sha256(original).hexdigest(), msgspec.json.encode(words).decode()
        content = exports.repaired(self.model.graph, patch, repaired_from=origin, changes=changes)
        return Submitted(onnx.load_from_string(content))

    def _fault(self, suspect: str | None, mend: Mend, history: History) -> str | None:
        """What speaks against the draft, in words that follow "found"."""
        if suspect:
            return f"that it pays for {suspect}"
        if not mend.made and any(each.equivalent for each in self.case.judges.agreements[:1]):
            return None
        if not mend.made and self._misjudged_ending:
            return f"that it pays for {FAULTS[self._misjudged_ending]}"
        if not mend.made and dive(self._mender(history)[0].comparison) is not None:
            return "that a policy trained on it learns to end the episode"
        return None

    def _mender(self, history: History) -> tuple[Pool, RepairSolver | None]:
        """For the original reward, against all that these rounds found."""
        if len(history) not in self._menders:
            pool = Pool(self.setup.problem, rounds.all_of(history))
            demands = RepairConstraints.of_pool(pool, self._misjudged_ending)
            mender = (
                RepairSolver(pool, demands, self.variables, self.model.reward) if demands else None
            )
            self._menders = {k: v for k, v in self._menders.items() if k == len(history) - 1}
            self._menders[len(history)] = pool, mender
        return self._menders[len(history)]

    def _changes(self, mend: Mend, history: History) -> list[Change]:
        if not mend.made:
            return []
        pool, terms = self._mender(history)[0], self.model.terms
        comparison, labels = (
            pool.comparison,
            self.case.evidence.column_labels.labels(self.variables),
        )
        good = comparison.candidates.behaviours[comparison.scale.favourite].episodes
        found = []
        for edit, amount in mend.made.items():
            change = Change(
                kind=edit.kind,
                description=edits.in_words(edit, amount, labels, terms),
                amount=edit.knot if edit.kind == "cap" else amount,
                answers=behaviour_names.describe(
                    mend.answers[edit], pool.dynamics, good, pool.probe
                ),
            )
            if edit.kind == "weight" and terms:
                change.term = terms.names[edit.number]
                change.amount += float(terms.weights[edit.number])
            elif edit.kind == "term":
                change.term = edit.feature.name(self.variables.names)
            found.append(change)
        return found


def _suspect(pool: Pool) -> list[tuple[Episodes, str]]:
    """The episodes and the name of the behaviour that keeps the rule from passing it, if any."""
    if (k := pool.comparison.suspect) is None:
        return []
    return [(pool.candidates[k].behaviour.episodes, behaviour_names.names(pool)[k])]


def _cannot(reason: NoSearch) -> InputError:
    return InputError(
        "cannot_search", f"A repair needs a search, and there is none, since {reason}."
    )
