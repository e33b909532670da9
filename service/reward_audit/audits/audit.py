"""The audit job, step by step. A retry skips the steps that an earlier try saved."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from reward_audit import pictures
from reward_audit.audits import comparison, drawing, formulas, sources, trial, verdict
from reward_audit.audits.checks.data import is_thin
from reward_audit.audits.exploration import explore
from reward_audit.audits.opening import open_subject
from reward_audit.audits.subject import Subject
from reward_audit.audits.task import Outbox, Task
from reward_audit.core.errors import InputError
from reward_audit.core.potentials import shaping_along
from reward_audit.core.split import require_enough
from reward_audit.core.transitions import Array, Episodes, Table
from reward_audit.inputs import exports
from reward_audit.inputs.onnx_reward import OnnxReward
from reward_audit_client.resources import audits as api
from reward_audit_client.resources.uploads import Counts

UNSOUND = "Nothing else was analysed: the model is not a finite function of one transition."


def run(task: Task, outbox: Outbox) -> None:
    request = msgspec.convert(task.request, api.AuditRequest)
    with outbox.stage("evaluate"):
        subject, model, recording = open_subject(task, request, outbox)
        _describe(subject, model, outbox)
        checks = verdict.soundness_checks(subject)
    if _is_sound(subject, checks):
        with outbox.stage("coverage"):
            subject = _explored(subject, outbox)
            outbox.set(coverage=subject.coverage)
        checks = verdict.soundness_checks(subject) if subject.added else checks
    if not _is_sound(subject, checks):
        outbox.note(UNSOUND)
        outbox.set(checks=checks, verdict=verdict.decide(checks))
        return
    _require_sound_reference(subject)
    if request.runs("simplify") and not outbox.finished("simplify"):
        with outbox.stage("simplify"):
            _simplify(subject, model, recording.source_rows if recording else None, outbox)
    if request.runs("formula") and not outbox.finished("formula"):
        with outbox.stage("formula"):
            _formula(subject, model, outbox)
    if request.runs("checks"):
        _judge(subject, checks, outbox)


def _is_sound(subject: Subject, checks: list[api.Check]) -> bool:
    fault = next((check for check in checks if check.status != "pass"), None)
    if fault and not subject.request.runs("checks"):
        code = "non_finite_reward" if fault.name == "finite" else "unsound_model"
        raise InputError(code, f"{fault.message} Run the checks to see where.")
    return fault is None


def _require_sound_reference(subject: Subject) -> None:
    for check in verdict.soundness_checks(subject.other) if subject.other else []:
        if check.status != "pass":
            raise InputError("unsound_model", f"The reference cannot serve. {check.message}")


def _describe(subject: Subject, model: OnnxReward, outbox: Outbox) -> None:
    data, finite = subject.data, subject.rewards[np.isfinite(subject.rewards)]
    if isinstance(data, Table):
        counts = Counts(transitions=len(data), episodes=0, terminals=int(data.done.sum()))
    else:
        require_enough(data)
        counts = sources.counts(data)
    inputs = {feed.port.name: str(feed) for feed in model.feeds}
    outbox.set(
        device=subject.device.type,
        dataset=counts,
        binding=api.Binding(inputs=inputs, output=model.output.name, provider=model.provider),
        highlights=drawing.highlights(subject, compared=False),
    )
    if len(finite):
        summary = api.RewardSummary(finite.mean(), finite.std(), finite.min(), finite.max())
        outbox.set(reward=summary)
    for name in model.inferred:
        outbox.note(
            f"The input `{name}` is read as {inputs[name]}: no other reading fits its width."
        )
    if model.fixed_batch:
        outbox.note(
            f"The model's batch size is fixed at {model.fixed_batch}. "
            + (
                "It was freed, and proved equal."
                if model.batched
                else "It runs that many at a time."
            )
        )


def _explored(subject: Subject, outbox: Outbox) -> Subject:
    if subject.simulator is None or not isinstance(subject.data, Episodes):
        return subject
    simulator = subject.simulator.with_width(subject.data.state[0].size)
    added, note = explore(subject.data, simulator, is_thin(subject), subject.seed)
    outbox.note(*[note] if note else [])
    if added is None and simulator is subject.simulator:
        return subject
    return replace(subject, added=added, simulator=simulator)


def _simplify(
    subject: Subject, model: OnnxReward, source_rows: Array | None, outbox: Outbox
) -> None:
    data, gamma = subject.data, subject.gamma
    rewards: dict[str, Any] = {"original": subject.rewards.astype(np.float32)}
    potentials: dict[str, Any] = {}
    results = []
    for result in subject.simplified:
        name, phi = result.cost.name, result.potential(data.path)
        moved = 0.0 if result.moved is None else result.moved
        rewards[name] = (subject.rewards + shaping_along(phi, data, gamma) + moved).astype(
            np.float32
        )
        potentials[name] = phi[data.source].astype(np.float32)
        potentials[f"{name}_next"] = phi[data.target].astype(np.float32)
        file = f"simplified_{name}.onnx"
        outbox.file(file).write_bytes(exports.simplified(model, result, gamma, data))
        results.append(
            {"cost": name, "before": result.before, "after": result.after, "file": file}
            | {"potential": result.potential.name}
        )
    outbox.file(pictures.FILE).write_bytes(msgspec.json.encode(drawing.pictures(subject, rewards)))
    if source_rows is not None and not np.array_equal(source_rows, np.arange(len(data))):
        rewards["source_rows"] = source_rows
    np.savez(outbox.file("rewards.npz"), **rewards)
    np.savez(outbox.file("potentials.npz"), **potentials)
    outbox.set(simplified=results)
    if is_thin(subject):
        outbox.note("The actions hardly vary, so shaping can hide anything: costs will be too low.")


def _formula(subject: Subject, model: OnnxReward, outbox: Outbox) -> None:
    fitted = subject.formula
    formula = formulas.view(fitted, subject)
    formula.inputs = formulas.inputs(subject)
    if fitted.fits:
        metadata = {"kind": "approximation", "r2": f"{fitted.r2:.4f}", "gamma": repr(subject.gamma)}
        content = exports.weighted_sum(fitted.reward, subject.variables, model.like, **metadata)
        outbox.file("formula.onnx").write_bytes(content)
    outbox.set(formula=formula)


def _judge(subject: Subject, checks: list[api.Check], outbox: Outbox) -> None:
    tried = None
    if subject.request.trial and subject.simulator and subject.simulator.has_reward:
        if not outbox.finished("trial"):
            with outbox.stage("trial"):
                outbox.set(trial=trial.run(subject))
        tried = outbox.saved("trial", api.Trial)
    with outbox.stage("checks"):
        compared = comparison.compare(subject) if subject.reference else None
        checks = checks + verdict.other_checks(subject, compared, tried)
        outbox.set(
            comparison=compared,
            checks=checks,
            verdict=verdict.decide(checks),
            highlights=drawing.highlights(subject, compared=True),
        )
