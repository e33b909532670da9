"""The jobs that read an uploaded file in, or refuse it."""

from pathlib import Path
from typing import Any

import msgspec
import onnx

from reward_audit.audits import sources
from reward_audit.audits.task import Outbox, Task
from reward_audit.inputs import onnx_file
from reward_audit.inputs.trajectories import formats
from reward_audit_client.resources.uploads import ReadOptions, Tensor

UPLOADED = "_upload"


def model_summary(model: onnx.ModelProto) -> dict[str, list[Tensor]]:
    ports = {"inputs": onnx_file.inputs(model), "outputs": onnx_file.outputs(model)}
    return {
        side: [Tensor(port.name, port.dtype.name, list(port.shape)) for port in each]
        for side, each in ports.items()
    }


def read_model(task: Task, outbox: Outbox) -> None:
    outbox.set(device="cpu")
    with outbox.stage("read model"):
        model = onnx_file.load(Path(task.folder, UPLOADED))
        onnx_file.Session(model)
        outbox.set(summary=model_summary(model))


def read_dataset(task: Task, outbox: Outbox) -> None:
    options = msgspec.convert(task.request["options"], ReadOptions)
    folder = Path(task.folder)
    outbox.set(device="cpu")
    with outbox.stage("read dataset"):
        name, recording, notes = formats.read(folder / UPLOADED, options, folder / "unpacked")
        recording.save(outbox.file("dataset.npz"))
        data = recording.episodes
        summary: dict[str, Any] = {
            "format": name,
            "observation_shape": data.state.shape[1:],
            "action_shape": data.action.shape[1:],
            "observation_names": recording.observation_names,
            "action_names": recording.action_names,
            "has_rewards": data.logged is not None,
            "options": options,
            "notes": notes,
        }
        outbox.set(summary=summary | msgspec.structs.asdict(sources.counts(data)))
