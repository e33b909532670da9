"""Run a job's own code in this process, with no service around it."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import msgspec
import numpy as np
import onnx

from reward_audit.audits import kinds, verdict
from reward_audit.audits.comparison import compare
from reward_audit.audits.subject import Subject
from reward_audit.audits.task import Outbox, Saved, Task, TaskInput
from reward_audit.core.transitions import Episodes
from reward_audit.inputs.trajectories import formats
from reward_audit.inputs.trajectories.recording import Recording
from reward_audit_client.documents import parse_gate
from reward_audit_client.resources.audits import Audit, AuditRequest
from reward_audit_client.resources.selections import FeatureSelection
from reward_audit_client.resources.uploads import ReadOptions


def read(path, **options):
    with TemporaryDirectory() as folder:
        name, recording, notes = formats.read(Path(path), ReadOptions(**options), Path(folder, "u"))
    return SimpleNamespace(format=name, recording=recording, data=recording.episodes, notes=notes)


def run(kind, request, inputs, saved=None, on_save=None):
    """The job's resource and its files. `saved` is the (result, files) of an earlier try."""
    result, files = saved or ({}, {})
    files = dict(files)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for role, given in inputs.items():
            _place(given, folder / role)
        for file, content in files.items():
            (folder / file).write_bytes(content)

        def keep(event):
            if isinstance(event, Saved):
                result.update(msgspec.json.decode(msgspec.json.encode(event.result)))
                files.update({file: (folder / file).read_bytes() for file in event.files})
                if on_save:
                    on_save(result, files)

        stated = {role: TaskInput(role) for role in inputs}
        task = Task(kind=kind, folder=name, request=request, inputs=stated, saved=result)
        outbox = Outbox(task, keep)
        kinds.RUNNERS[kind](task, outbox)
        outbox.save()
    fields = {"id": "-", "status": "succeeded", "created_at": "2000-01-01T00:00:00Z"}
    resource = Audit if kind == "audit" else FeatureSelection
    return msgspec.convert(result | fields | {"settings": request}, resource), files


def audit(model, dataset=None, reference=None, policy=None, **settings):
    given = {"model": model, "dataset": dataset, "reference": reference, "policy": policy}
    inputs = {role: each for role, each in given.items() if each is not None}
    return run("audit", {"model": "-"} | settings, inputs)


def _place(given, path):
    if isinstance(given, Episodes):
        Recording(given, given.lengths, np.arange(len(given))).save(path)
    elif isinstance(given, onnx.ModelProto):
        path.write_bytes(given.SerializeToString())
    elif isinstance(given, bytes):
        path.write_bytes(given)
    elif given.suffix == ".onnx":
        path.write_bytes(given.read_bytes())
    else:
        read(given).recording.save(path)


def judge(model, data, gate="{}", reference=None, gamma=0.99, simulator=None, **settings):
    """The checks of any callable reward, by name, and its verdict."""
    request, spec = AuditRequest(model="-", **settings), parse_gate(gate.encode())
    subject = Subject(model, data, request, gamma, spec, reference, simulator)
    comparison = compare(subject) if reference else None
    checks = verdict.soundness_checks(subject) + verdict.other_checks(subject, comparison, None)
    return SimpleNamespace(
        verdict=verdict.decide(checks),
        checks={check.name: check for check in checks},
        statuses={check.name: check.status for check in checks},
        comparison=comparison,
    )


def shaped(reward, phi, scale=1.0, gamma=0.99):
    def result(batch):
        ahead = gamma * ~batch.done * phi(batch.next_state)
        return scale * (reward(batch) + ahead - phi(batch.state))

    return result


def mlp(width, seed, size=5.0):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(width, 16)), rng.normal(size=16)
    return lambda states: size * np.tanh(states @ first) @ second
