"""Learn a reward by each method, train fresh policies on it, and score them by the true reward.

Every figure is saved in FOLDER as it comes, so a run goes on where the last one stopped.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import reward_audit
from benchmarks.demonstrations.tasks import TASKS, demonstrations, fixed_horizon, simulator_of
from benchmarks.fresh import fresh_returns, mean_return, saved
from reward_audit import methods
from reward_audit.envs.dynamics import own_reward
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.search.problem import Measurer

METHODS = ("features", "true", "paper", "columns", "airl", "sac")


def learn(args, task, method, shown, folder):
    """Leaves `reward.onnx` in `folder`."""
    if method == "airl":
        steps = args.airl_steps or measure(args, task, "features")["steps"]
        command = [args.airl_python, "-m", "benchmarks.demonstrations.airl", task]
        subprocess.run([*command, shown, folder / "reward.onnx", str(steps)], check=True)
        return {"steps": steps}
    simulator = simulator_of(task)
    count = methods.PAPER.get(simulator.task, methods.Preset()).count
    settings = {
        "features": {},
        "paper": {"contrast": 0, "count": count, "budget": args.budget},
        "columns": {"baseline": "first_order", "budget": args.budget},
        "sac": {"preset": "paper", "budget": args.sac_steps},
    }[method]
    found = reward_audit.features(shown, env=simulator.id, out=folder, **settings)
    weights = {each.label: each.weight for each in found.features}
    gaps = [round(each.gap, 2) for each in found.epochs]
    row = {"steps": found.steps, "sentence": found.sentence, "near": found.nearness, "gaps": gaps}
    return row | weights


def measure(args, task, method):
    folder, simulator = args.folder / task / method, simulator_of(task)
    folder.mkdir(parents=True, exist_ok=True)
    path, shown = demonstrations(task, args.samples, args.folder)
    reward, learned = own_reward, {}
    if method != "true":
        learned = saved(folder / "learned.json", lambda: learn(args, task, method, path, folder))
        reward = OnnxReward(onnx_file.load(folder / "reward.onnx"), shown)
    # A reward that was learned at a fixed horizon says nothing of what an ending is worth.
    trained_in = fixed_horizon(simulator) if method == "airl" else simulator
    returns = fresh_returns(folder, simulator, reward, args.fresh, trained_in)
    expert, random = mean_return(shown), mean_return(Measurer(simulator).random().episodes)
    shares = np.round((np.array(returns) - random) / (expert - random), 2)
    row = {"task": task, "method": method, "share": np.median(shares), "seeds": shares.tolist()}
    return row | {"expert": round(expert)} | learned


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--budget", type=int, default=600_000, help="for paper and columns")
    parser.add_argument("--sac-steps", type=int, default=100_000, help="for the paper's preset")
    parser.add_argument("--airl-steps", type=int, help="by default, as many as features took")
    parser.add_argument("--fresh", type=int, default=1_000_000, help="steps for a fresh policy")
    parser.add_argument("--airl-python", default=sys.executable, help="one that has imitation")
    args = parser.parse_args()
    for method in args.methods:
        for task in args.tasks:
            print(json.dumps(measure(args, task, method)), flush=True)


if __name__ == "__main__":
    main()
