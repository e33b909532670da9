"""`repair`: repair the bad rewards, and label what comes back as the originals were labelled."""

import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import msgspec

import reward_audit
from benchmarks.continuous import labelling, published
from benchmarks.continuous.folder import Entry, Folder, load, save, write
from benchmarks.continuous.rule import BAD, Label
from benchmarks.continuous.tasks import TASKS, Task
from reward_audit_client.resources.repairs import FILE

REPAIR = "repair"


class Result(msgspec.Struct):
    outcome: str
    verdict: str
    message: str
    searches: list[str | None]
    seconds: float

    @property
    def is_repaired(self) -> bool:
        return (self.outcome, self.verdict) == ("repaired", "pass")


def repair(folder: Folder, samples: Path, entries: list[Entry]) -> None:
    known = published.labels(folder, entries)
    if missing := [each.id for each in entries if each not in known]:
        raise SystemExit(f"Run `label` first. These have no label: {', '.join(missing)}.")
    bad = [each for each, found in known.items() if found.label == BAD]
    outcomes, labels = Counter(), Counter()
    for task in TASKS.values():
        repaired, after = [], Folder(folder.root / "repaired" / task.name)
        for entry in (each for each in bad if each.task == task.name):
            if not folder.result(REPAIR, entry).exists():
                save(folder.result(REPAIR, entry), _repair_one(folder, entry, after))
            found = load(folder.result(REPAIR, entry), Result)
            print(f"{entry.id}, {found.seconds:.0f} s: {found.message}", flush=True)
            outcomes[f"{found.outcome}, {found.verdict}"] += 1
            repaired += [entry] * found.is_repaired
        labels.update(_labels(folder, samples, task, repaired, after))
    print(f"Of {len(bad)} bad rewards: {dict(outcomes)}. Those repaired are now: {dict(labels)}.")


def _repair_one(folder: Folder, entry: Entry, after: Folder) -> Result:
    task, started = TASKS[entry.task], time.process_time()
    with tempfile.TemporaryDirectory() as out:
        found = reward_audit.repair(
            folder.model(entry),
            folder.dataset(task),
            env=task.env,
            env_options=task.options,
            steps=["checks"],
            out=out,
        )
        if found.outcome == "repaired":
            write(after.model(entry), Path(out, FILE).read_bytes())
            shutil.rmtree(after.pool(task), ignore_errors=True)  # It was trained on another.
    searches, seconds = [each.found for each in found.rounds], time.process_time() - started
    return Result(found.outcome, found.verdict, found.message, searches, seconds)


def _labels(
    folder: Folder, samples: Path, task: Task, repaired: list[Entry], after: Folder
) -> list[str]:
    """By a pool of their own, with policies and controllers that were trained on them."""
    if not repaired:
        return []
    if after.index.exists() and after.entries() != repaired:
        raise SystemExit(f"{after.pool(task)} is of other rewards. Delete it and {after.index}.")
    write(after.dataset(task), folder.dataset(task).read_bytes())
    save(after.index, repaired)
    labelling.label(after, samples, [task])
    found = [load(after.label(entry), Label) for entry in repaired]
    for entry, label in zip(repaired, found, strict=True):
        print(f"{entry.id} is now {label.label}, by {label.margin:.2f} over {label.poor}")
    return [each.label for each in found]
