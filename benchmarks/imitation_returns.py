"""Learn a reward from demonstrations, train a fresh policy on it, and report its true return.

python -m benchmarks.imitation_returns Hopper-v5 --policy hopper.onnx
python -m benchmarks.imitation_returns Pendulum-v1 --demonstrations expert.npz --seeds 3
"""

import argparse
import json
import time
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from reward_audit import methods
from reward_audit.audits import selection
from reward_audit.audits.learner import Learner, LearnerSettings
from reward_audit.audits.task import Outbox, Task, TaskInput
from reward_audit.inputs import onnx_file
from reward_audit.inputs.onnx_policy import OnnxPolicy
from reward_audit.inputs.onnx_reward import OnnxReward
from reward_audit.inputs.simulator import Simulator
from reward_audit.inputs.trajectories import formats
from reward_audit.inputs.trajectories.recording import Recording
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
        return formats.read(args.demonstrations, ReadOptions(), folder)[1]
    policy = OnnxPolicy(onnx_file.load(args.policy), simulator)
    data = simulator.roll_out(args.demonstration_steps, 0, policy, noise=0.05)
    return Recording(data, data.lengths, np.arange(len(data)))


def learn(args, simulator, folder, data, variant):
    """The job that the service runs, in this process."""
    count = methods.PAPER.get(simulator.task, methods.Preset()).count
    request = asdict(methods.Preset(count=count, budget=args.budget)) | variant
    request |= {"demonstrations": "-", "env": args.env, "env_options": simulator.options}
    inputs = {"demonstrations": TaskInput("-")}
    task = Task(kind="feature_selection", folder=str(folder), request=request, inputs=inputs)
    outbox = Outbox(task, lambda event: None)
    (folder / selection.CHECKPOINT).unlink(missing_ok=True)
    selection.run(task, outbox)
    found = {
        "weights": {f["feature"]: round(f["weight"], 4) for f in outbox.saved("features", list)},
        "gap": round(outbox.saved("epochs", list)[-1]["gap"], 2),
    }
    return OnnxReward(onnx_file.load(folder / "reward.onnx"), data), found


def fresh_return(simulator, reward, steps, seed):
    learner = Learner(simulator, LearnerSettings(seed=seed))
    learner.train(reward, steps)
    return round(mean_return(learner.play(10 * simulator.time_limit, 1000 + seed)))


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
        shown.save(folder / "demonstrations")
        expert, random = mean_return(shown.episodes), mean_return(simulator.roll_out(20_000, 0))
        for label in args.variants:
            started, reward, found = time.process_time(), None, {}
            if VARIANTS[label] is not None:
                reward, found = learn(args, simulator, folder, shown.episodes, VARIANTS[label])
            seconds = round(time.process_time() - started)
            returns = [fresh_return(simulator, reward, args.fresh, s) for s in range(args.seeds)]
            share = round((float(np.median(returns)) - random) / (expert - random), 3)
            row = {"env": args.env, "features": label, "returns": returns, "of_expert": share}
            row |= {"expert": round(expert), "random": round(random), "cpu_seconds": seconds}
            print(json.dumps(row | found), flush=True)


if __name__ == "__main__":
    main()
