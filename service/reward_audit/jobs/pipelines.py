"""The pipelines as jobs: inputs from the job's folder, and results saved as they come."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import onnx

from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import audit
from reward_audit.core import memo
from reward_audit.datasets.recording import Recording
from reward_audit.envs import opening
from reward_audit.envs.simulator import Simulator
from reward_audit.file_names import CHECKPOINT, KEPT_PREFIX, MEMO
from reward_audit.irl.pipeline import FeatureInputs, features
from reward_audit.jobs import uploads
from reward_audit.jobs.task import Reporter, Task
from reward_audit.journal import Journal, arrays_writer
from reward_audit.models import onnx_file
from reward_audit.models.opening import Submitted
from reward_audit.repair.pipeline import repair
from reward_audit_client.resources.audits import Audit
from reward_audit_client.resources.common import Job
from reward_audit_client.resources.gates import GateSpec
from reward_audit_client.resources.repairs import FILE, Repair
from reward_audit_client.resources.selections import FeatureSelection

R = TypeVar("R", Audit, FeatureSelection, Repair)
# What the job's row holds, and its result does not.
OF_THE_ROW = {*Job.__struct_fields__, "settings", "model_id"} - {"device", "notes", "timings"}


def run_audit(task: Task, reporter: Reporter) -> None:
    _run(task, reporter, Audit, partial(audit, _audit_inputs(task)))


def run_repair(task: Task, reporter: Reporter) -> None:
    _run(task, reporter, Repair, partial(repair, _audit_inputs(task)))
    _summarise(Path(task.folder, FILE), reporter)


def _audit_inputs(task: Task) -> AuditInputs:
    model = _submitted(task, "model")
    assert model is not None
    same = task.inputs.get("reference") == task.inputs["model"]
    policy, gate = _submitted(task, "policy"), task.inputs.get("gate")
    kept = sorted(Path(task.folder).glob(f"{KEPT_PREFIX}*.npz"))
    return AuditInputs(
        model=model,
        recording=_recording(task, "dataset"),
        simulator=_simulator(task),
        reference=model if same else _submitted(task, "reference"),
        policy=policy.source if policy and isinstance(policy.source, onnx.ModelProto) else None,
        gate=(gate and gate.spec) or GateSpec(),
        kept={path.stem.removeprefix(KEPT_PREFIX): path.read_bytes() for path in kept},
        device=task.device,
        demonstrations=_recording(task, "demonstrations"),
    )


def run_features(task: Task, reporter: Reporter) -> None:
    shown = _recording(task, "demonstrations")
    assert shown is not None
    inputs = FeatureInputs(shown, _recording(task, "background"), _simulator(task), task.device)
    _run(task, reporter, FeatureSelection, partial(features, inputs))
    _summarise(Path(task.folder, "reward.onnx"), reporter)


def _summarise(made: Path, reporter: Reporter) -> None:
    if made.exists():
        reporter.set(summary=uploads.model_summary(onnx.load(made)))


def _run(
    task: Task, reporter: Reporter, kind: type[R], pipeline: Callable[[Journal[R]], R]
) -> None:
    """Starts from what an earlier try saved."""
    row: dict[str, Any] = {"id": "", "status": "running", "created_at": datetime.now(UTC)}
    result = msgspec.convert(task.saved | row | {"settings": task.request}, kind)
    journal = Journal(result, _checkpoint(task), watch=reporter.progress)
    stored = journal.checkpoint

    def save() -> None:
        nonlocal stored
        if journal.checkpoint is not stored:
            stored = journal.checkpoint
            journal.files[CHECKPOINT] = arrays_writer(stored)
        while journal.files:
            name, write = journal.files.popitem()
            write(reporter.file(name))
        fields = msgspec.structs.asdict(result)
        reporter.set(**{name: value for name, value in fields.items() if name not in OF_THE_ROW})
        reporter.save()

    journal.save = save
    if (earlier_fits := Path(task.folder, MEMO)).exists():
        memo.load(earlier_fits)
    known = memo.names()
    pipeline(journal)
    if memo.names() - known:
        journal.files[MEMO] = memo.save
    save()


def _checkpoint(task: Task) -> dict[str, Any]:
    if not (path := Path(task.folder, CHECKPOINT)).exists():
        return {}
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _submitted(task: Task, role: str) -> Submitted | None:
    if role not in task.inputs:
        return None
    return Submitted(onnx_file.load(Path(task.folder, role)), task.inputs[role].signature)


def _recording(task: Task, role: str) -> Recording | None:
    return Recording.load(Path(task.folder, role)) if role in task.inputs else None


def _simulator(task: Task) -> Simulator | None:
    env, options = task.request.get("env"), task.request.get("env_options", {})
    if "env" in task.inputs:
        return opening.simulator(Path(task.folder, "env"), options)
    if env and task.installed:
        return opening.installed(env, task.installed, options)
    return Simulator(env, options) if env else None
