"""Timing, memory, and the inputs that benchmarks share."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from reward_audit.envs.simulator import Simulator
from reward_audit.models import onnx_file
from reward_audit.rl.onnx_policy import OnnxPolicy


@dataclass
class Row:
    job: str
    seconds: float
    peak_mb: float
    quality: str = ""
    baseline_seconds: float | None = None


def memory_mb(field="VmHWM", pid="self"):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def forget_peak(pid="self"):
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def measured(job, repeats=1):
    """Its result, its best time, and this process's peak memory meanwhile."""
    forget_peak()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return result, min(times), memory_mb()


def expert_rollouts(samples, task, steps, noise=0.05):
    """Of the samples' expert if there are samples, else of random actions."""
    simulator = Simulator(f"{task}-v5").with_width(27)
    path = samples and samples / "policies" / f"{task.lower()}_expert.onnx"
    return simulator.roll_out(steps, 0, path and OnnxPolicy(onnx_file.load(path), simulator), noise)
