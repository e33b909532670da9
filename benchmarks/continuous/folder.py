"""The work folder, where every step keeps its results so that it can resume."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from benchmarks.continuous.tasks import Task, episodes_of
from reward_audit.core.transitions import Episodes, Reward
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward

HALVES = ("choose", "report")


class Entry(msgspec.Struct, frozen=True):
    task: str
    name: str
    kind: str
    half: str

    @property
    def id(self) -> str:
        return f"{self.task}/{self.name}"


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def index(self) -> Path:
        return self.root / "rewards.json"

    def entries(self, task: str | None = None, half: str | None = None) -> list[Entry]:
        listed = load(self.index, list[Entry])
        return [each for each in listed if task in (None, each.task) and half in (None, each.half)]

    def dataset(self, task: Task) -> Path:
        return self.root / "data" / f"{task.name}.npz"

    def episodes(self, task: Task) -> Episodes:
        with np.load(self.dataset(task)) as arrays:
            return episodes_of(arrays)

    def own_reward(self, task: Task) -> Path:
        return self.root / "own" / f"{task.name}.onnx"

    def model(self, entry: Entry) -> Path:
        return self.root / "rewards" / f"{entry.id}.onnx"

    def pool(self, task: Task) -> Path:
        return self.root / "pool" / task.name

    def label(self, entry: Entry) -> Path:
        return self.root / "labels" / f"{entry.id}.json"

    def result(self, setting: str, entry: Entry) -> Path:
        return self.root / "results" / setting / f"{entry.id}.json"


def open_reward(path: Path, data: Episodes) -> Reward:
    return OnnxReward(onnx_file.load(path), data)


def write(path: Path, content: bytes) -> None:
    """Whole or not at all, since a file's presence tells a step that its work is done."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(content)
    partial.replace(path)


def save(path: Path, value: Any) -> None:
    write(path, msgspec.json.format(msgspec.json.encode(value)))


def load(path: Path, kind: Any) -> Any:
    return msgspec.json.decode(path.read_bytes(), type=kind)
