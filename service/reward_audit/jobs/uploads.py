"""The jobs that read an uploaded file in, or refuse it."""

from pathlib import Path
from typing import Any

import msgspec
import onnx

from reward_audit.audit.inputs import counts
from reward_audit.datasets import formats
from reward_audit.envs import task_file
from reward_audit.envs.simulator import Simulator
from reward_audit.file_names import UPLOAD
from reward_audit.jobs.work_order import Reporter, WorkOrder
from reward_audit.models import onnx_file
from reward_audit_client.resources.uploads import ReadOptions, Tensor


def model_summary(model: onnx.ModelProto) -> dict[str, list[Tensor]]:
    ports = {"inputs": onnx_file.inputs(model), "outputs": onnx_file.outputs(model)}
    return {
        side: [Tensor(port.name, port.dtype.name, list(port.shape)) for port in each]
        for side, each in ports.items()
    }


def read_model(order: WorkOrder, reporter: Reporter) -> None:
    reporter.set(device="cpu")
    with reporter.stage("read model"):
        model = onnx_file.load(Path(order.folder, UPLOAD))
        onnx_file.Session(model)
        reporter.set(summary=model_summary(model))


def read_task(order: WorkOrder, reporter: Reporter) -> None:
    reporter.set(device="cpu")
    with reporter.stage("read task"):
        robot = task_file.read_archive(Path(order.folder, UPLOAD))
        simulator = Simulator(robot.name, backend=robot)
        names = zip(("observation_names", "action_names"), simulator.labels, strict=True)
        reporter.set(summary=dict(names))


def read_dataset(order: WorkOrder, reporter: Reporter) -> None:
    options = msgspec.convert(order.request["options"], ReadOptions)
    folder = Path(order.folder)
    reporter.set(device="cpu")
    with reporter.stage("read dataset"):
        name, recording, notes = formats.read(folder / UPLOAD, options, folder / "unpacked")
        recording.save(reporter.file("dataset.npz"))
        data = recording.episodes
        summary: dict[str, Any] = {
            "format": name,
            "observation_shape": data.state.shape[1:],
            "action_shape": data.action.shape[1:],
            "observation_names": recording.observation_names,
            "action_names": recording.action_names,
            "has_rewards": data.logged is not None,
            "info_keys": list(data.info),
            "options": options,
            "notes": notes,
        }
        reporter.set(summary=summary | msgspec.structs.asdict(counts(data)))
