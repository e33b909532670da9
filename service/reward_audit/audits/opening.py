"""From an audit's files and settings to its `Subject`."""

from pathlib import Path

import numpy as np
import torch

from reward_audit.audits import sources
from reward_audit.audits.naming import Naming
from reward_audit.audits.subject import Subject
from reward_audit.audits.task import Outbox, Task
from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Episodes, Table
from reward_audit.inputs import exports, onnx_file
from reward_audit.inputs.onnx_policy import OnnxPolicy
from reward_audit.inputs.onnx_reward import OnnxReward
from reward_audit.inputs.simulator import Simulator
from reward_audit.inputs.trajectories.recording import Recording
from reward_audit_client.resources.audits import DEFAULT_GAMMA, AuditRequest
from reward_audit_client.resources.gates import GateSpec
from reward_audit_client.resources.parity import PARITY_KEY


def open_subject(
    task: Task, request: AuditRequest, outbox: Outbox
) -> tuple[Subject, OnnxReward, Recording | None]:
    recording = sources.recording(task, "dataset")
    simulator = sources.simulator(request.env, request.env_options, recording)
    data: Episodes | Table
    if recording is not None:
        recording = sources.matched(recording, simulator, "dataset")
        data = recording.episodes
    else:
        assert simulator is not None
        data = _generated(task, request, simulator, outbox)

    def reward(role: str) -> OnnxReward:
        graph = onnx_file.load(Path(task.folder, role))
        counts = simulator.counts if simulator else None
        try:
            return OnnxReward(graph, data, task.inputs[role].signature, counts, task.device)
        except InputError as error:
            where = "" if role == "model" else f"The {role}: "
            raise InputError(error.code, f"{where}{error}") from error

    model = reward("model")
    reference = None
    if (other := task.inputs.get("reference")) is not None:
        reference = model if other == task.inputs["model"] else reward("reference")
    gamma = request.gamma or DEFAULT_GAMMA
    if (made_for := model.metadata.get(f"{exports.PREFIX}gamma")) not in (None, repr(gamma)):
        outbox.note(f"The model was simplified for gamma {made_for}, and this audit uses {gamma}.")
    types = [model.output.dtype, *(feed.port.dtype for feed in model.feeds), np.dtype("float32")]
    subject = Subject(
        model,
        data,
        request,
        gamma,
        spec=(task.inputs["gate"].spec if "gate" in task.inputs else None) or GateSpec(),
        reference=reference,
        simulator=simulator,
        naming=Naming.of(recording, simulator),
        device=torch.device(task.device),
        epsilon=max(float(np.finfo(each).eps) for each in types if each.kind == "f"),
        parity=model.metadata.get(PARITY_KEY),
        progress=outbox.progress,
    )
    return subject, model, recording


def _generated(
    task: Task, request: AuditRequest, simulator: Simulator, outbox: Outbox
) -> Episodes | Table:
    """The transitions are kept with the result, since its row numbers refer to them."""
    if simulator.tabular and "policy" not in task.inputs:
        table = simulator.table()
        np.savez(
            outbox.file("table.npz"),
            state=table.state,
            action=table.action,
            next_state=table.next_state,
            done=table.done,
            probability=table.probability,
        )
        outbox.note(f"The transitions are the whole table of {simulator.id}.")
        return table
    policy, source = None, "random actions"
    if "policy" in task.inputs:
        graph = onnx_file.load(Path(task.folder, "policy"))
        ports = onnx_file.inputs(graph)
        simulator = simulator.with_width(ports[0].shape[-1] if ports and ports[0].shape else None)
        policy = OnnxPolicy(graph, simulator)
        source = f"the policy, with action noise of up to {request.action_noise:g},"
    data = simulator.roll_out(
        request.rollout_steps, request.seed, policy, request.action_noise, outbox.progress
    )
    Recording(data, data.lengths, np.arange(len(data))).save(outbox.file("rollouts.npz"))
    outbox.note(f"The transitions are rollouts of {source} in {simulator.id}.")
    return data
