"""`publish`: keep the labels in the repository, so that judging again takes no training."""

from pathlib import Path

import msgspec
import numpy as np

from benchmarks.continuous.folder import Entry, Folder, load, open_reward, write
from benchmarks.continuous.rule import Label
from benchmarks.continuous.tasks import TASKS

FILE = Path(__file__).with_name("labels.jsonl")
ROWS = 8
SAME = 0.01  # Of the range of its pay. Another processor rounds a reward's training otherwise.


class Published(msgspec.Struct):
    id: str
    pay: list[float]
    """On a few steps of the dataset, to tell whether `make` gave the reward that was labelled."""
    label: Label


def publish(folder: Folder, file: Path = FILE) -> None:
    """Replace those of the rewards that the folder has labelled."""
    rows = _read(file)
    for entry in folder.entries():
        if folder.label(entry).exists():
            label = load(folder.label(entry), Label)
            rows[entry.id] = Published(entry.id, _pay(folder, entry), label)
    write(file, msgspec.json.Encoder().encode_lines(rows.values()))


def labels(folder: Folder, entries: list[Entry], file: Path = FILE) -> dict[Entry, Label]:
    """The folder's own, or else the published one if the reward came out the same."""
    rows, found = _read(file), {}
    for entry in entries:
        if folder.label(entry).exists():
            found[entry] = load(folder.label(entry), Label)
        elif (row := rows.get(entry.id)) and _is_same(row.pay, _pay(folder, entry)):
            found[entry] = row.label
    return found


def _read(file: Path) -> dict[str, Published]:
    rows = msgspec.json.Decoder(Published).decode_lines(file.read_bytes())
    return {each.id: each for each in rows}


def _pay(folder: Folder, entry: Entry) -> list[float]:
    data = folder.episodes(TASKS[entry.task])
    rows = data.rows(np.linspace(0, len(data) - 1, ROWS, dtype=int))
    return [float(f"{each:.5g}") for each in open_reward(folder.model(entry), data)(rows)]


def _is_same(pay: list[float], other: list[float]) -> bool:
    return bool(np.allclose(pay, other, rtol=1e-4, atol=SAME * np.ptp(pay)))
