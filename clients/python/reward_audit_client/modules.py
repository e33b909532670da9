"""Rewards that are in memory, a torch module or a function, as files to upload."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from reward_audit_client.errors import UsageError
from reward_audit_client.resources.signature import Role
from reward_audit_client.resources.uploads import Dataset
from reward_audit_client.stored import Datasets


@dataclass(frozen=True)
class Exports:
    datasets: Datasets
    dataset: Dataset | str | None
    examples: Any
    inputs: Sequence[Role] | None
    folder: Path

    def file(self, reward: Any) -> str | Path:
        """Return a path as it is, or export a reward to a file that is named after it."""
        if isinstance(reward, str | os.PathLike):
            return os.fspath(reward)
        if not callable(reward):
            raise UsageError(
                "A model is an ONNX file's path, a torch module or a function, not a "
                f"{type(reward).__name__}."
            )
        from reward_audit_client import export

        name = getattr(reward, "__name__", type(reward).__name__).strip("<>")
        path = Path(mkdtemp(dir=self.folder), f"{name}.onnx")
        return export.to_onnx(reward, path, self._examples, self.inputs)

    @cached_property
    def _examples(self) -> Any:
        """As the service read them, so that the reward sees the columns that an audit feeds it."""
        if self.examples is not None or self.dataset is None:
            return self.examples
        id = self.dataset if isinstance(self.dataset, str) else self.dataset.id
        return self.datasets.download(id, self.folder / "read.npz")
