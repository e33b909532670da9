"""A repair: audit, make the smallest change that answers what was found, and audit again."""

from dataclasses import replace

import numpy as np
import onnx

from reward_audit.audit.inputs import AuditInputs
from reward_audit.journal import Journal, bytes_writer, span
from reward_audit.presentation import repair_messages
from reward_audit.repair.drafts import Draft, Drafter
from reward_audit.repair.rounds import RoundAudit, blank_audit
from reward_audit.search import behaviours
from reward_audit.search.behaviours import Behaviour
from reward_audit_client.resources.repairs import FILE, ORIGINAL, Repair, Round


def repair(inputs: AuditInputs, journal: Journal[Repair]) -> Repair:
    """Fill in `journal.result`, whose `settings` say what to do."""
    journal.result.device = inputs.device
    with journal.stage("repair", inputs.device):
        draft, audits = _run_rounds(inputs, journal)
        original, last = _of_original(inputs, audits, journal), audits[-1]
        # A change that is known to pay for something bad is not worth showing as the best.
        if not draft.changes or (last.result.verdict != "pass" and _is_answerable(last)):
            draft, last = Draft(inputs.required_model), original
        last.add_steps(journal.result.settings.steps)
        _conclude(draft, last, original, journal)
    return journal.result


def _run_rounds(inputs: AuditInputs, journal: Journal[Repair]) -> tuple[Draft, list[RoundAudit]]:
    """The last draft, and every round's audit. The first is of the original."""
    result, draft = journal.result, Draft(inputs.required_model)
    drafter = Drafter(inputs, blank_audit(result, result.settings.seed))
    audits: list[RoundAudit] = []
    result.rounds = []
    while True:
        seed = _seed(result.settings.seed, len(audits))
        latest = _audit(replace(inputs, model=draft.model), seed, audits, journal)
        audits.append(latest)
        result.rounds.append(_summary(draft, latest))
        if latest.result.verdict == "pass" or len(audits) == result.settings.rounds:
            return draft, audits
        if not (latest.is_finite and _is_answerable(latest)):
            return draft, audits
        wrong_ending = next((each.wrong_ending for each in audits if each.wrong_ending), None)
        answer = drafter.answer(_found_in(audits), wrong_ending)
        if answer is None:
            return draft, audits
        draft = answer


def _audit(
    inputs: AuditInputs, seed: int, earlier: list[RoundAudit], journal: Journal[Repair]
) -> RoundAudit:
    """What the `earlier` audits found is tried again, and can only speak against the reward."""
    if found := _found_in(earlier):
        kept = inputs.kept | {repair_messages.KEPT_BY: behaviours.as_bytes(found)}
        inputs = replace(inputs, kept=kept)
    number = len(earlier)
    # Most repairs end early, so each audit is shown as half of what is left.
    progress = span(journal.progress, 1 - 0.5**number, 1 - 0.5 ** (number + 1))
    checkpointer = journal.checkpointer.section(f"audit {number}")
    return RoundAudit.run(inputs, blank_audit(journal.result, seed), checkpointer, progress)


def _of_original(
    inputs: AuditInputs, audits: list[RoundAudit], journal: Journal[Repair]
) -> RoundAudit:
    """Its first audit, unless that missed an exploit which a later round found."""
    first, *later = audits
    if first.result.verdict == "fail" or not any(each.found_exploit for each in later):
        return first
    again = _audit(inputs, journal.result.settings.seed, audits, journal)
    return again if again.result.verdict == "fail" else first


def _is_answerable(audit: RoundAudit) -> bool:
    return bool(audit.suspect or audit.wrong_ending)


def _found_in(audits: list[RoundAudit]) -> list[Behaviour]:
    return [behaviour for each in audits for behaviour in each.behaviours]


def _seed(asked: int, number: int) -> int:
    """Each change is audited from start states that it was not made for."""
    return int(np.random.default_rng([asked, number]).integers(2**31)) if number else asked


def _summary(draft: Draft, audit: RoundAudit) -> Round:
    search = audit.result.search
    found = repair_messages.found(audit.suspect, audit.wrong_ending)
    return Round(changes=draft.changes, found=found, steps=search.steps if search else 0)


def _conclude(
    draft: Draft, last: RoundAudit, original: RoundAudit, journal: Journal[Repair]
) -> None:
    """`last` is the audit of `draft`, and its verdict is the repair's."""
    result = journal.result
    result.changes, result.size, result.order_kept = draft.changes, draft.size, draft.order_kept
    result.audit, result.original = last.result, original.result
    result.verdict, result.method_settings = last.result.verdict, last.result.method_settings
    if result.verdict != "pass":
        result.outcome = "not_repaired"
    else:
        result.outcome = "repaired" if draft.changes else "unchanged"
    result.message = repair_messages.conclusion(result)
    journal.files |= last.journal.files
    if draft.changes:
        journal.files |= {ORIGINAL + name: each for name, each in original.journal.files.items()}
    if result.verdict == "pass" and isinstance(draft.model.source, onnx.ModelProto):
        journal.files[FILE] = bytes_writer(draft.model.source.SerializeToString)
    elif result.outcome == "repaired":
        journal.note(repair_messages.NO_FILE)
