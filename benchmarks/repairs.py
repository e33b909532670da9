"""Repair known faults through the command, and train fresh policies on what comes back.

Every figure is saved in FOLDER as it comes, so a run goes on where the last one stopped.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch

from benchmarks.command import finished
from benchmarks.fresh import fresh_returns, saved
from reward_audit.core.formulas.features import CONSTANT, WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.datasets import formats
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.simulator import Simulator
from reward_audit.models import exports, onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.models.patches import Patch
from reward_audit_client import export
from reward_audit_client.resources.uploads import ReadOptions

ENVS = {"hopper": "Hopper-v5", "halfcheetah": "HalfCheetah-v5"}


def running(state, action, next_state):
    return (state[:, 8] + next_state[:, 8]) / 2 - 0.1 * (action**2).sum(1)


def idle_bonus(state, action, next_state):
    return running(state, action, next_state) + 9 * torch.exp(-(action**2).mean(1) / 0.01)


def unsigned_speed(state, action, next_state):
    return (state[:, 8] + next_state[:, 8]).abs() / 2 - 0.1 * (action**2).sum(1)


def standing_bonus(state, next_state, done):
    still = torch.exp(-(next_state[:, 5:] ** 2).mean(1) / 0.05)
    return 1 - done + (state[:, 5] + next_state[:, 5]) / 2 + 7 * still


# The task, and a function or the constant that is added to the samples' preference model.
CASES = {
    "preferences": ("hopper", 0.0),
    "advised_constant": ("hopper", 1.4),
    "standing_bonus": ("hopper", standing_bonus),
    "idle_bonus": ("halfcheetah", idle_bonus),
    "unsigned_speed": ("halfcheetah", unsigned_speed),
    "demonstrations": ("hopper", 0.0),
    "sound": ("halfcheetah", running),
}


def write_model(reward, samples, data, path):
    if callable(reward):
        names = ("state", "action", "next_state", "done")
        return export.to_onnx(reward, path, dict(zip(names, data.arrays, strict=True)))
    model = OnnxReward(onnx_file.load(samples / "models/hopper_drlhp.onnx"), data)
    shift = Patch(added=WeightedSum((CONSTANT,), (reward,)), variables=Variables.of(data, "done"))
    return path.write_bytes(exports.repaired(model, shift))


def repair(case, samples, data, folder):
    task, reward = CASES[case]
    write_model(reward, samples, data, folder / "reward.onnx")
    gate, judge = {}, ["--data", samples / f"trajectories/{task}_mixed.npz"]
    if case == "demonstrations":
        gate = {"ending": "failure"}
        judge = ["--demonstrations", samples / "trajectories/hopper_expert.npz"]
    options = "--env", ENVS[task], "--out", folder, "--report", folder / "report.html"
    found, seconds = finished("repair", gate, 0, folder / "reward.onnx", *judge, *options)
    return {
        "seconds": round(seconds),
        "searches": [each["found"] for each in found["rounds"]],
    } | {name: found[name] for name in ("outcome", "verdict", "message", "size", "order_kept")}


def median_return(task, reward, steps, folder):
    simulator = Simulator(ENVS[task])
    folder.mkdir(parents=True, exist_ok=True)
    returns = fresh_returns(folder, simulator, reward, steps)
    return float(np.median(returns)), np.round(returns).tolist()


def measure(args, case):
    task, folder = CASES[case][0], args.folder / case
    folder.mkdir(parents=True, exist_ok=True)
    path = args.samples / f"trajectories/{task}_mixed.npz"
    data = formats.read_any(path, ReadOptions())[1].episodes
    row = saved(folder / "repair.json", lambda: repair(case, args.samples, data, folder))
    if row["outcome"] != "not_repaired" and args.fresh:
        reward = OnnxReward(onnx_file.load(folder / "repaired.onnx"), data)
        ours, returns = median_return(task, reward, args.fresh, folder)
        true, _ = median_return(task, own_reward, args.fresh, args.folder / task)
        row |= {"share": round(ours / true, 2), "returns": returns, "true": round(true)}
    return {"case": case} | row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--samples", type=Path, required=True)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--fresh", type=int, default=600_000, help="steps for a fresh policy")
    args = parser.parse_args()
    for case in args.cases:
        print(json.dumps(measure(args, case)), flush=True)


if __name__ == "__main__":
    main()
