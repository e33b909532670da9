"""`judge`: each reward's verdict under the default gate, an earlier checkout's, or a peer's."""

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

import reward_audit
from benchmarks.continuous import peers
from benchmarks.continuous.folder import Entry, Folder, load, save, write
from benchmarks.continuous.tasks import TASKS
from reward_audit.envs.simulator import Simulator

SIMULATOR, DATA = "simulator", "data"
STATED = "stated"  # Data alone, under a gate that says how the task ends.
EPIC, AGREEMENT, PPO, PPO_LONGER = "epic", "agreement", "ppo", "ppo_longer"
PEERS = EPIC, AGREEMENT, PPO  # The last trains for as long as the audit took, so it follows that.
BASELINE = "baseline_"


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
    started = time.process_time()
    if setting == EPIC:
        result = peers.epic(folder, entry)
    elif setting == AGREEMENT:
        result = peers.agreement(folder, entry)
    elif setting == PPO:
        seconds = load(folder.result(SIMULATOR, entry), dict)["cpu_seconds"]
        result, longer = peers.training(folder, entry, seconds)
        save(folder.result(PPO_LONGER, entry), longer)
    else:
        model, dataset = folder.model(entry), folder.dataset(TASKS[entry.task])
        audit = reward_audit.audit(model, dataset, steps=["checks"], **_environment(entry, setting))
        result = msgspec.to_builtins(audit) | {"cpu_seconds": time.process_time() - started}
    save(folder.result(setting, entry), result)
    return f"{setting} {entry.id}: {result['verdict']} in {time.process_time() - started:.0f} s"
