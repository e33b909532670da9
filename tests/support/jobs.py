"""Run a job's own code in this process, with no service around it."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import msgspec
import numpy as np
import onnx

from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import audit as run_audit
from reward_audit.core.transitions import Batch, Episodes
from reward_audit.datasets import formats
from reward_audit.datasets.recording import Recording
from reward_audit.jobs import kinds
from reward_audit.jobs.work_order import OrderedInput, Reporter, Saved, WorkOrder
from reward_audit.journal import Journal
from reward_audit.models.opening import Submitted
from reward_audit_client.documents import parse_gate
from reward_audit_client.resources.audits import Audit, AuditRequest
from reward_audit_client.resources.repairs import Repair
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

        stated = {role: OrderedInput(role) for role in inputs}
        order = WorkOrder(kind=kind, folder=name, request=request, inputs=stated, saved=result)
        reporter = Reporter(order, keep)
        kinds.RUNNERS[kind](order, reporter)
        reporter.save()
    fields = {"id": "-", "status": "succeeded", "created_at": "2000-01-01T00:00:00Z"}
    resource = {"audit": Audit, "repair": Repair, "feature_selection": FeatureSelection}[kind]
    return msgspec.convert(result | fields | {"settings": request}, resource), files


def audit(model, dataset=None, reference=None, policy=None, **settings):
    given = {"model": model, "dataset": dataset, "reference": reference, "policy": policy}
    inputs = {role: each for role, each in given.items() if each is not None}
    return run("audit", {"model": "-", "search": False} | settings, inputs)


def _place(given, path):
    if isinstance(given, Episodes):
        whole(given).save(path)
    elif isinstance(given, onnx.ModelProto):
        path.write_bytes(given.SerializeToString())
    elif isinstance(given, bytes):
        path.write_bytes(given)
    elif given.suffix == ".onnx":
        path.write_bytes(given.read_bytes())
    else:
        read(given).recording.save(path)


def of_arrays(reward):
    """A function of a `Batch`, as the library takes it."""
    return lambda state, action, next_state, done: reward(Batch(state, action, next_state, done))


def whole(data):
    return Recording(data, data.lengths, np.arange(len(data)))


def analyse(model, data=None, gate="{}", reference=None, simulator=None, **settings):
    """The pipeline on functions of a `Batch` and on `Episodes`."""
    submitted = Submitted(of_arrays(model))
    other = reference and Submitted(of_arrays(reference))
    recording = whole(data) if isinstance(data, Episodes) else data
    inputs = AuditInputs(
        model=submitted,
        recording=recording,
        simulator=simulator,
        reference=other,
        gate=parse_gate(gate.encode()),
    )
    request = AuditRequest(model="-", **settings)
    result = Audit(id="-", status="running", created_at=datetime.now(UTC), settings=request)
    return run_audit(inputs, Journal(result))


def judge(*inputs, search=False, **settings):
    """The checks by name, and the verdict. There is no search unless it is asked for."""
    found = analyse(*inputs, steps=["checks"], search=search, **settings)
    return SimpleNamespace(
        verdict=found.verdict,
        checks={check.name: check for check in found.checks},
        statuses={check.name: check.status for check in found.checks},
        comparison=found.comparison,
        search=found.search,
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
