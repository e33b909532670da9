"""Learn a reward from demonstrations, train a fresh policy on it, and report its true return.

python -m benchmarks.imitation_returns Hopper-v5 --policy hopper.onnx
python -m benchmarks.imitation_returns Pendulum-v1 --demonstrations expert.npz --seeds 3
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import reward_audit
from reward_audit.analysis import methods
from reward_audit.datasets import formats
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.simulation.dynamics import own_reward
from reward_audit.simulation.learner import FALLING, Learner, LearnerSettings
from reward_audit.simulation.onnx_policy import OnnxPolicy
from reward_audit.simulation.simulator import Simulator
from reward_audit_client.resources.uploads import ReadOptions

VARIANTS = {
    "selected": {},
    "density_only": {"contrast": 0},
    "first_order": {"baseline": "first_order"},
    "random": {"baseline": "random"},
    "true_reward": None,
}


def mean_return(data):
    return float(data.logged.sum() / data.count)


def demonstrations(args, simulator, folder):
    if args.demonstrations:
        return formats.read(args.demonstrations, ReadOptions(), folder)[1].episodes
    policy = OnnxPolicy(onnx_file.load(args.policy), simulator)
    return simulator.roll_out(args.demonstration_steps, 0, policy, noise=0.05)


def learn(args, simulator, folder, data, variant):
    """What the service runs, in this process."""
    ends = np.isin(np.arange(len(data)), data.last_rows)
    arrays = {"observations": data.state, "actions": data.action, "terminals": data.done}
    arrays |= {"next_observations": data.next_state, "timeouts": ends & ~data.done}
    count = methods.PAPER.get(simulator.task, methods.Preset()).count
    settings = {"count": count, "budget": args.budget, "env_options": simulator.options} | variant
    result = reward_audit.features(arrays, env=args.env, out=folder, **settings)
    found = {
        "weights": {each.feature: round(each.weight, 4) for each in result.features},
        "gap": round(result.epochs[-1].gap, 2),
    }
    return OnnxReward(onnx_file.load(folder / "reward.onnx"), data), found


def fresh_return(simulator, reward, steps, seed):
    learner = Learner(simulator, LearnerSettings(seed=seed))
    learner.train([reward or own_reward], steps, rates=FALLING)
    return round(mean_return(learner.play(1000 * (seed + 1) + np.arange(10))[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--policy", type=Path, help="an expert, as ONNX")
    source.add_argument("--demonstrations", type=Path)
    parser.add_argument("--demonstration-steps", type=int, default=100_000)
    parser.add_argument("--budget", type=int, default=800_000, help="steps to learn weights")
    parser.add_argument("--fresh", type=int, default=600_000, help="steps for the fresh policy")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    simulator = Simulator(args.env).with_width(27)
    with TemporaryDirectory() as name:
        folder = Path(name)
        shown = demonstrations(args, simulator, folder)
        expert, random = mean_return(shown), mean_return(simulator.roll_out(20_000, 0))
        for label in args.variants:
            started, reward, found = time.process_time(), None, {}
            if VARIANTS[label] is not None:
                reward, found = learn(args, simulator, folder, shown, VARIANTS[label])
            seconds = round(time.process_time() - started)
            returns = [fresh_return(simulator, reward, args.fresh, s) for s in range(args.seeds)]
            share = round((float(np.median(returns)) - random) / (expert - random), 3)
            row = {"env": args.env, "features": label, "returns": returns, "of_expert": share}
            row |= {"expert": round(expert), "random": round(random), "cpu_seconds": seconds}
            print(json.dumps(row | found), flush=True)


if __name__ == "__main__":
    main()
