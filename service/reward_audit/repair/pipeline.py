"""A repair: audit, make the smallest change that answers what was found, and audit again."""

from dataclasses import replace
from functools import partial

import onnx

from reward_audit.audit.inputs import AuditInputs
from reward_audit.journal import Journal, bytes_writer, span
from reward_audit.models.opening import Submitted
from reward_audit.presentation import repair_messages
from reward_audit.repair.drafts import Draft, Drafter
from reward_audit.repair.files import weights_file
from reward_audit.repair.rounds import RoundAudit, blank_audit, found_in, going_on_from
from reward_audit_client.resources.repairs import FILE, ORIGINAL, WEIGHTS_FILE, Repair, Round


def repair(inputs: AuditInputs, journal: Journal[Repair]) -> Repair:
    """Fill in `journal.result`, whose `settings` say what to do."""
    result = journal.result
    result.device = inputs.device
    with journal.stage("repair", inputs.device):
        drafter, auditor = Drafter(inputs, blank_audit(result)), _Auditor(journal)
        draft, audits = _run_rounds(inputs, drafter, auditor, result)
        original, last = _of_original(inputs, audits, auditor), audits[-1]
        # A change that is known to pay for something bad is not worth showing as the best.
        if not draft.changes or (last.result.verdict != "pass" and last.is_answerable):
            draft, last = Draft(), original
        last.add_steps(result.settings.steps)
        _conclude(draft, last, original, journal)
        _save_reward(inputs, draft, journal)
        result.message = repair_messages.conclusion(result, drafter.knows_good, draft.remark)
    return result


class _Auditor:
    """Runs a repair's audits, each with its own share of the checkpoint and of the progress."""

    def __init__(self, journal: Journal[Repair]) -> None:
        self._journal, self._count = journal, 0
        self.steps = 0

    def __call__(self, inputs: AuditInputs) -> RoundAudit:
        journal, number = self._journal, self._count
        # Most repairs end early, so each audit is shown as half of what is left.
        progress = span(journal.progress, 1 - 0.5**number, 1 - 0.5 ** (number + 1))
        checkpointer = journal.checkpointer.section(f"audit {number}")
        audit = RoundAudit.run(inputs, blank_audit(journal.result), checkpointer, progress)
        self._count += 1
        self.steps += audit.steps
        return audit


def _run_rounds(
    inputs: AuditInputs, drafter: Drafter, auditor: _Auditor, result: Repair
) -> tuple[Draft, list[RoundAudit]]:
    """The last draft, and every round's audit. The first is of the original."""
    draft = Draft()
    audits: list[RoundAudit] = []
    result.rounds = []
    while True:
        changed, before = replace(inputs, change=draft.reward), auditor.steps
        latest = _audit_of_change(changed, audits, auditor) if audits else auditor(changed)
        audits.append(latest)
        found = repair_messages.found(latest.suspect, latest.wrong_ending)
        result.rounds.append(
            Round(changes=draft.changes, found=found, steps=auditor.steps - before)
        )
        is_over = latest.result.verdict == "pass" or len(audits) == result.settings.rounds
        if is_over or not (latest.is_finite and latest.is_answerable):
            return draft, audits
        if (answer := drafter.answer(audits)) is None:
            return draft, audits
        draft = answer


def _audit_of_change(
    inputs: AuditInputs, earlier: list[RoundAudit], auditor: _Auditor
) -> RoundAudit:
    """From all that is known and, before it passes, from scratch too.

    The change was fitted to the known exploits, and a search that starts from those tends to stay
    near them. One from scratch may lack good behaviour, so what it suspects is judged among all.
    """
    informed = auditor(going_on_from(earlier[-1].behaviours, inputs, len(earlier)))
    if informed.result.verdict != "pass" or not informed.is_in_simulator:
        return informed
    afresh = auditor(replace(inputs, safe_weights=False))
    if not afresh.has_doubts:
        return informed
    if not afresh.is_finite:
        return afresh
    return auditor(going_on_from(found_in([informed, afresh]), inputs, len(earlier) + 1))


def _of_original(inputs: AuditInputs, audits: list[RoundAudit], auditor: _Auditor) -> RoundAudit:
    """Its first audit, unless that missed an exploit which a later round found."""
    first, *later = audits
    if first.result.verdict == "fail" or not any(each.found_exploit for each in later):
        return first
    again = auditor(going_on_from(audits[-1].behaviours, inputs, len(audits)))
    return again if again.result.verdict == "fail" else first


def _conclude(
    draft: Draft, last: RoundAudit, original: RoundAudit, journal: Journal[Repair]
) -> None:
    """`last` is the audit of `draft`, and its verdict is the repair's."""
    result = journal.result
    result.changes, result.size, result.order_kept = draft.changes, draft.size, draft.order_kept
    result.audit, result.original = last.result, original.result
    for check in (*last.result.checks, *original.result.checks):
        check.message = repair_messages.without_advice_to_repair(check.message)
    result.verdict, result.method_settings = last.result.verdict, last.result.method_settings
    if result.verdict != "pass":
        result.outcome = "not_repaired"
    else:
        result.outcome = "repaired" if draft.changes else "unchanged"
    journal.files |= last.journal.files
    if draft.changes:
        journal.files |= {ORIGINAL + name: each for name, each in original.journal.files.items()}


def _save_reward(inputs: AuditInputs, draft: Draft, journal: Journal[Repair]) -> None:
    """Only a reward that passed is handed out, as a model or as weights."""
    result, model = journal.result, draft.reward or inputs.model
    if result.verdict != "pass":
        return
    if draft.weights:
        result.weights = draft.weights
        text = partial(weights_file, draft.weights, inputs.model is None)
        journal.files[WEIGHTS_FILE] = bytes_writer(text)
    if isinstance(model, Submitted) and isinstance(model.source, onnx.ModelProto):
        result.signature = model.signature
        journal.files[FILE] = bytes_writer(model.source.SerializeToString)
        journal.note(*[repair_messages.NOT_BOTH] * bool(draft.weights))
    elif draft.changes:
        journal.note(repair_messages.no_file(is_own=inputs.model is None))
