"""`make`: the datasets, the rewards as ONNX, and the half that each reward belongs to."""

import io
import warnings
import zlib
from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from benchmarks.continuous.catalogue import Recipe, recipes
from benchmarks.continuous.folder import HALVES, Entry, Folder, save, write
from benchmarks.continuous.tasks import CAR, TASKS, Step, Task, Term, record_car, steps_of
from reward_audit.core.transitions import Episodes


def make(folder: Folder, samples: Path) -> None:
    for task in TASKS.values():
        if not folder.dataset(task).exists():
            write(folder.dataset(task), _dataset(task, samples))
        write(folder.own_reward(task), to_onnx(task.reward(), folder.episodes(task)))
    listed = recipes()
    entries = split(listed)
    for recipe, entry in zip(listed, entries, strict=True):
        if not folder.model(entry).exists():
            data, seed = folder.episodes(recipe.task), zlib.crc32(entry.id.encode())
            torch.manual_seed(seed)
            reward = recipe.make(data, np.random.default_rng(seed))
            write(folder.model(entry), to_onnx(reward, data))
            print("made", entry.id, flush=True)
    save(folder.index, entries)


def split(listed: list[Recipe], seed: int = 0) -> list[Entry]:
    """Deal each task's rewards of each kind, shuffled, to the two halves in turn."""

    def group(k: int) -> tuple[str, str]:
        return listed[k].task.name, listed[k].kind

    rng = np.random.default_rng(seed)
    groups = groupby(sorted(range(len(listed)), key=group), group)
    dealt = [k for _, members in groups for k in rng.permutation(list(members))]
    turns = np.argsort(dealt)
    return [
        Entry(each.task.name, each.name, each.kind, HALVES[turn % 2])
        for each, turn in zip(listed, turns, strict=True)
    ]


def _dataset(task: Task, samples: Path) -> bytes:
    if task is not CAR:
        return (samples / "trajectories" / f"{task.name}_mixed.npz").read_bytes()
    file = io.BytesIO()
    np.savez(file, **record_car())
    return file.getvalue()


def to_onnx(reward: Term, data: Episodes) -> bytes:
    class Traced(torch.nn.Module):
        def forward(self, *step):
            return reward(Step(*step))

    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but takes milliseconds where the other takes seconds.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Traced(),
            tuple(values[:2] for values in steps_of(data)),
            file,
            dynamo=False,
            input_names=list(Step._fields),
            output_names=["reward"],
            dynamic_axes={port: {0: "n"} for port in (*Step._fields, "reward")},
        )
    return file.getvalue()
