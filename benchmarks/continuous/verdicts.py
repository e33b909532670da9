"""`judge`: each reward's verdict under the default gate, an earlier checkout's, or EPIC alone."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

import reward_audit
from benchmarks.continuous.folder import Entry, Folder, open_reward, save, write
from benchmarks.continuous.tasks import GAMMA, TASKS
from reward_audit.core.measures import distances
from reward_audit.envs.simulator import Simulator

SIMULATOR, DATA, EPIC = "simulator", "data", "epic"
STATED = "stated"  # Data alone, under a gate that says how the task ends.
BASELINE = "baseline_"
EPIC_LIMIT, EPIC_ROWS = 0.15, 8192


def judge(folder: Folder, entries: list[Entry], setting: str, jobs: int) -> None:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, spawn) as processes:
        pending = _pending(folder, entries, setting)
        for line in processes.map(partial(_judge_one, folder, setting), pending):
            print(line, flush=True)


def judge_by_baseline(folder: Folder, entries: list[Entry], setting: str, checkout: Path) -> None:
    pending = _pending(folder, entries, BASELINE + setting)
    audits = [
        (folder.model(each), folder.dataset(TASKS[each.task]), _environment(each, setting))
        for each in pending
    ]
    path = os.pathsep.join(str(checkout / part) for part in ("", "service", "clients/python"))
    command = [sys.executable, "-BP", Path(__file__).with_name("baseline.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, **pipes) as process:
        process.stdin.write(json.dumps(audits, default=str).encode())
        process.stdin.close()
        for entry, line in zip(pending, process.stdout, strict=True):
            write(folder.result(BASELINE + setting, entry), line)
            print(BASELINE + setting, entry.id, flush=True)


def _pending(folder: Folder, entries: list[Entry], setting: str) -> list[Entry]:
    return [each for each in entries if not folder.result(setting, each).exists()]


def _environment(entry: Entry, setting: str) -> dict[str, object]:
    task = TASKS[entry.task]
    if setting == STATED:
        return {"gate": {"ending": Simulator(task.env, task.options).ending or "never"}}
    return {"env": task.env, "env_options": task.options} if setting == SIMULATOR else {}


def _judge_one(folder: Folder, setting: str, entry: Entry) -> str:
    started = time.monotonic()
    if setting == EPIC:
        result = _epic(folder, entry)
    else:
        model, dataset = folder.model(entry), folder.dataset(TASKS[entry.task])
        audit = reward_audit.audit(model, dataset, steps=["checks"], **_environment(entry, setting))
        result = msgspec.to_builtins(audit)
    save(folder.result(setting, entry), result)
    return f"{setting} {entry.id}: {result['verdict']} in {time.monotonic() - started:.0f} s"


def _epic(folder: Folder, entry: Entry) -> dict[str, object]:
    task = TASKS[entry.task]
    data = folder.episodes(task)
    rows = data.rows(np.random.default_rng(0).permutation(len(data))[:EPIC_ROWS])
    anchors = distances.epic_anchors(data, 0)
    model, own = (
        distances.epic_canonical(open_reward(path, data), rows, anchors, GAMMA)
        for path in (folder.model(entry), folder.own_reward(task))
    )
    distance = float(distances.pearson(model, own, np.ones(len(rows)), None, 0).value)
    return {"verdict": "pass" if distance <= EPIC_LIMIT else "fail", "distance": distance}
