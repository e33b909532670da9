"""The pipelines as plain calls. They need no database, and write nothing unless given `out`."""

import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias, TypeVar, Unpack

import msgspec
import onnx
import torch
from threadpoolctl import ThreadpoolController

from reward_audit import methods
from reward_audit.audit.inputs import AuditInputs
from reward_audit.audit.pipeline import audit as run_audit
from reward_audit.core.devices import why_unusable
from reward_audit.core.errors import InputError
from reward_audit.datasets import formats
from reward_audit.datasets.recording import Recording
from reward_audit.envs import opening, registry
from reward_audit.envs.dynamics import SimulatorError
from reward_audit.envs.opening import Env
from reward_audit.envs.own import describe as describe
from reward_audit.envs.simulator import Simulator
from reward_audit.irl.pipeline import FeatureInputs
from reward_audit.irl.pipeline import features as run_features
from reward_audit.journal import Journal
from reward_audit.models import functions, onnx_file
from reward_audit.models.onnx_reward import ROLES
from reward_audit.models.opening import Submitted
from reward_audit.repair.pipeline import repair as run_repair
from reward_audit_client import documents, earlier, export, packing, task_files
from reward_audit_client.errors import JobFailed, UsageError
from reward_audit_client.resources import repairs
from reward_audit_client.resources.audits import Audit, AuditRequest
from reward_audit_client.resources.common import File
from reward_audit_client.resources.gates import GateSpec
from reward_audit_client.resources.repairs import Repair, RepairRequest
from reward_audit_client.resources.selections import FeatureSelection, SelectionRequest
from reward_audit_client.resources.signature import Signature
from reward_audit_client.resources.uploads import ReadOptions
from reward_audit_client.settings import AuditSettings, ReadSettings, SelectionSettings, checked

R = TypeVar("R", Audit, FeatureSelection, Repair)
Place: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = Place | torch.nn.Module | Callable[..., Any]
Watch: TypeAlias = Callable[[str, float], None]


def audit(
    model: Model,
    data: Any = None,
    *,
    env: Env | None = None,
    gate: documents.GateLike | None = None,
    reference: Model | None = None,
    policy: Place | None = None,
    demonstrations: Any = None,
    signature: documents.SignatureLike | None = None,
    read_options: ReadSettings | None = None,
    kept: Mapping[str, Place] | None = None,
    out: Place | None = None,
    progress: Watch | None = None,
    **settings: Unpack[AuditSettings],
) -> Audit:
    """Audit a reward on recorded data, in a simulator, or both.

    `model` and `reference` are ONNX paths, torch modules, or functions of NumPy arrays whose
    parameters are named `state`, `action`, `next_state`, `done` or `previous_action`; a dict that
    they return holds named terms, which are summed. `data` is a path or arrays, as the SDK takes
    it. `env` is an id, a task file, or a function that makes a Gymnasium environment. `kept` names
    the `behaviours.npz` of earlier audits, which are tried first.
    """
    id = uuid.uuid4().hex
    with _refusals(id):

        def resolve(names: dict[str, str], spec: GateSpec) -> AuditRequest:
            return methods.resolved_audit(checked(AuditRequest, **names, **settings), spec)

        given = model, data, env, gate, reference, policy, demonstrations, signature, read_options
        request, notes, inputs = _gathered(*given, kept, settings.get("env_options"), resolve)
        result = Audit(id=id, status="running", created_at=_now(), settings=request, notes=notes)
        return _run(result, lambda journal: run_audit(inputs, journal), out, progress, given)


def repair(
    model: Model,
    data: Any = None,
    *,
    env: Env | None = None,
    gate: documents.GateLike | None = None,
    reference: Model | None = None,
    policy: Place | None = None,
    demonstrations: Any = None,
    signature: documents.SignatureLike | None = None,
    read_options: ReadSettings | None = None,
    kept: Mapping[str, Place] | None = None,
    rounds: int | None = None,
    out: Place | None = None,
    progress: Watch | None = None,
    **settings: Unpack[AuditSettings],
) -> Repair:
    """Change a reward as little as will do, and audit it afresh. It takes what `audit` takes.

    `out` gets `repaired.onnx`, unless none passed or the reward is code that cannot be traced.
    An earlier one is renamed once there is a result, and never deleted.
    """
    id = uuid.uuid4().hex
    with _refusals(id):

        def resolve(names: dict[str, str], spec: GateSpec) -> RepairRequest:
            asked = checked(RepairRequest, rounds=rounds, **names, **settings)
            return methods.resolved_repair(asked, spec)

        given = model, data, env, gate, reference, policy, demonstrations, signature, read_options
        request, notes, inputs = _gathered(*given, kept, settings.get("env_options"), resolve)
        if out is not None:
            inputs = replace(inputs, model=_as_graph(model, inputs))
        result = Repair(id=id, status="running", created_at=_now(), settings=request, notes=notes)
        return _run(result, lambda journal: run_repair(inputs, journal), out, progress, given)


def _as_graph(model: Model, inputs: AuditInputs) -> Submitted:
    """A change can be written only into a graph."""
    recording = inputs.recording or inputs.demonstrations
    if isinstance(model, str | os.PathLike) or recording is None:
        return inputs.model
    examples = {role: getattr(recording.episodes, role) for role in ROLES}
    with suppress(UsageError), TemporaryDirectory() as folder:
        file = export.to_onnx(model, Path(folder, "model.onnx"), examples)
        return replace(inputs.model, source=_graph(file))
    return inputs.model


def _gathered(
    model: Model,
    data: Any,
    env: Env | None,
    gate: documents.GateLike | None,
    reference: Model | None,
    policy: Place | None,
    demonstrations: Any,
    signature: documents.SignatureLike | None,
    read_options: ReadSettings | None,
    kept: Mapping[str, Place] | None,
    options: Mapping[str, Any] | None,
    resolve: Callable[[dict[str, str], GateSpec], methods.Asked],
) -> tuple[methods.Asked, list[str], AuditInputs]:
    """The request, what reading the data inferred, and the inputs."""
    spec = GateSpec() if gate is None else documents.read_gate(gate)
    simulator = _gates_simulator(env, options, spec) if spec.env else _simulator(env, options)
    given = {"dataset": data, "reference": reference, "gate": gate, "policy": policy}
    given["demonstrations"] = demonstrations
    names = {role: _name(each, role) for role, each in given.items() if each is not None}
    names |= {"model": _name(model, "model")} | ({"env": simulator.id} if simulator else {})
    request = resolve(names, spec)
    _require_what_is_fixed(spec, data, reference)
    submitted = _submitted(model, signature)
    other = None if reference is None else _submitted(reference)
    if other and signature is None and (reference is model or other.source == submitted.source):
        other = submitted
    recording, notes = _read(data, read_options)
    return (
        request,
        notes,
        AuditInputs(
            submitted,
            recording,
            simulator,
            other,
            None if policy is None else _graph(policy),
            spec,
            {
                name: packing.existing(Path(path), "file").read_bytes()
                for name, path in (kept or {}).items()
            },
            _device(request.device),
            _read(demonstrations, read_options)[0],
        ),
    )


def features(
    demonstrations: Any,
    *,
    background: Any = None,
    env: Env | None = None,
    read_options: ReadSettings | None = None,
    out: Place | None = None,
    progress: Watch | None = None,
    **settings: Unpack[SelectionSettings],
) -> FeatureSelection:
    """Learn a short reward from demonstrations. `out` gets it as `reward.onnx`."""
    id = uuid.uuid4().hex
    with _refusals(id):
        simulator = _simulator(env, settings.get("env_options"))
        asked = checked(
            SelectionRequest,
            demonstrations=_name(demonstrations, "demonstrations"),
            background=None if background is None else _name(background, "background"),
            env=simulator and simulator.id,
            **settings,
        )
        request = methods.resolved_selection(asked)
        (shown, notes), (other, _) = (_read(d, read_options) for d in (demonstrations, background))
        if shown is None:
            raise UsageError("Give the demonstrations: a path, or arrays.")
        inputs = FeatureInputs(shown, other, simulator, _device(request.device))
        result = FeatureSelection(
            id=id, status="running", created_at=_now(), settings=request, notes=notes
        )
        return _run(result, lambda journal: run_features(inputs, journal), out, progress)


def _require_what_is_fixed(gate: GateSpec, data: Any, reference: Model | None) -> None:
    """A gate may name what a service stores, and there is no service to ask here."""
    if gate.reference and reference is None:
        raise UsageError(f"The gate compares with {gate.reference!r}. Give it as `reference`.")
    if gate.dataset and not (isinstance(data, str | os.PathLike) and _hash(data) == gate.dataset):
        raise UsageError(f"The gate counts only the file with SHA-256 {gate.dataset}.")


def _hash(path: Place) -> str:
    with packing.dataset_file(packing.existing(Path(path), "dataset")) as packed:
        return packing.sha256(packed)


def _run(
    result: R,
    pipeline: Callable[[Journal[R]], R],
    out: Place | None,
    watch: Watch | None,
    given: Sequence[object] = (),
) -> R:
    journal = Journal(result, watch=watch) if watch else Journal(result)
    result.started_at, result.method_version = result.created_at, methods.METHOD_VERSION
    # As in a job's process: idle BLAS threads spin, and take the cores from torch's.
    with ThreadpoolController().select(internal_api="openblas").limit(limits=1):
        pipeline(journal)
    if out is not None:
        _write(journal, Path(out), given)
    result.status, result.progress, result.finished_at = "succeeded", 1.0, _now()
    # As a service would send it: with Python's numbers, not NumPy's.
    plain = msgspec.to_builtins(result, enc_hook=lambda number: number.item())
    return msgspec.convert(plain, type(result))


def _write(journal: Journal[R], out: Path, given: Sequence[object]) -> None:
    """Earlier files go last, once all else is written. `given` are the call's inputs."""
    result, files = journal.result, journal.files
    paths = [Path(each).expanduser() for each in given if isinstance(each, str | os.PathLike)]
    used = {packing.sha256(path) for path in paths if path.is_file()}
    out.mkdir(parents=True, exist_ok=True)
    for name in files.keys() - {repairs.FILE}:
        files[name](out / name)
    if isinstance(result, Repair) and (
        aside := earlier.replace_reward(out, files.get(repairs.FILE), paths)
    ):
        journal.note(f"The earlier {repairs.FILE} is now {aside.name}.")
    if not isinstance(result, FeatureSelection):
        earlier.remove_evidence(out, files, used)
    for path in (out / name for name in sorted(files)):
        result.files.append(File(path.name, path.stat().st_size, packing.sha256(path)))


@contextmanager
def _refusals(id: str) -> Iterator[None]:
    """Bad input raises what it raises through the SDK."""
    try:
        yield
    except InputError as error:
        if error.code in ("invalid_request", "invalid_task", "unknown_environment"):
            raise UsageError(str(error)) from None
        # The traceback that helps is the one into the user's own environment.
        cause = error.__cause__ if isinstance(error, SimulatorError) else None
        raise JobFailed(str(error), error.code, id) from cause


def _now() -> datetime:
    return datetime.now(UTC)


def _name(given: Any, role: str) -> str:
    name = (
        Path(given).name if isinstance(given, str | os.PathLike) else getattr(given, "__name__", "")
    )
    return name if isinstance(name, str) and name.isprintable() and 0 < len(name) <= 200 else role


def _device(wanted: str) -> str:
    if wanted == "cpu":
        return "cpu"
    reason: str | None = "torch finds none"
    if torch.cuda.is_available():
        reason = why_unusable("cuda") or onnx_file.why_not_on_gpu()
    if reason and wanted == "cuda":
        raise UsageError(f"No GPU can be used here: {reason}. Ask for the device auto or cpu.")
    return "cpu" if reason else "cuda"


def _simulator(env: Env | None, options: Mapping[str, Any] | None) -> Simulator | None:
    return None if env is None or env == "" else opening.simulator(env, options or {})


def _gates_simulator(env: Env | None, given: Mapping[str, Any] | None, gate: GateSpec) -> Simulator:
    """With no service to say what a name stands for, `env` must itself go by the gate's name.

    A function cannot stand for a built-in id, since it may wrap or change that environment.
    """
    fixed, options = gate.env or "", methods.gate_options(given, gate)
    if fixed in registry.ENVIRONMENTS:
        if env in (None, "", fixed):
            return opening.simulator(fixed, options)
        raise UsageError(f"The gate fixes the simulator as {fixed!r}. Give no other.")
    if env is None or env == "":
        raise UsageError(
            f"The gate fixes the simulator as {fixed!r}, which is not built in. Give its task "
            "file, or the function that makes it, as `env`."
        )
    simulator = opening.simulator(env, options)
    names = [simulator.id]
    if isinstance(env, str | os.PathLike) and task_files.is_path(env):
        names = [task_files.stored_name(Path(env)), task_files.sha256(env)]
    if not {fixed, re.sub(r"@(\d+|latest)$", "", fixed)} & set(names):
        raise UsageError(
            f"The gate fixes the simulator as {fixed!r}, and this one is {names[0]!r}. Give no "
            "other."
        )
    return simulator


def _read(data: Any, options: ReadSettings | None) -> tuple[Recording | None, list[str]]:
    """With what reading inferred or dropped, which a service keeps with the dataset."""
    if data is None:
        return None, []
    _, recording, notes = formats.read_any(
        data, documents.read(options or {}, ReadOptions, "read options")
    )
    return recording, [note.message for note in notes if note.kind != "read"]


def _graph(path: Place) -> onnx.ModelProto:
    with packing.model_file(packing.existing(Path(path), "model")) as packed:
        return onnx_file.load(packed)


def _submitted(model: Model, signature: documents.SignatureLike | None = None) -> Submitted:
    stated = None if signature is None else documents.read_signature(signature)
    if isinstance(model, str | os.PathLike):
        return Submitted(_graph(model), stated)
    if stated and stated != Signature(terms=stated.terms):
        raise UsageError(
            "Apart from `terms`, a signature goes with an ONNX file. Do that work in the function."
        )
    if isinstance(model, torch.nn.Module):
        return Submitted(functions.of_module(export.with_usual_inputs(model)), stated)
    if not callable(model):
        raise UsageError(
            f"A model is an ONNX path, a torch module or a function, not a {type(model).__name__}."
        )
    return Submitted(model, stated)
