"""Whether each hand-written gradient and optimiser is worth keeping, in CPU time on one thread.

python -m benchmarks.networks                      # PPO's gradient and Adam
python -m benchmarks.networks --samples SAMPLES    # also the optimiser of potentials
"""

import argparse
import json
import time
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.measuring import expert_rollouts
from reward_audit.core.devices import CPU
from reward_audit.core.shaping import network
from reward_audit.core.shaping.adam import Adam, TurnedAdam
from reward_audit.core.shaping.simplify import simplify_episodes
from reward_audit.core.threads import single_threaded
from reward_audit.envs.simulator import Simulator
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.rl.networks import Networks

SEEDS = range(3)
STEPS, REPEATS = 200, 7
WIDTHS, MINIBATCH = (11, 64, 64, 3), 256  # PPO's, on Hopper.


def with_autograd(policies, inputs):
    """Torch's own at its best: batched products in the faster layout, and fused Adam."""
    count, inputs = 2 * policies, torch.as_tensor(inputs)  # An actor and a critic for each.
    shapes = [shape for a, b in pairwise(WIDTHS) for shape in ((count, b, a), (count, b, 1))]
    leaves = [(0.1 * torch.randn(shape)).requires_grad_() for shape in shapes]
    adam = torch.optim.Adam(leaves, 1e-4, fused=True)

    def train():
        for _ in range(STEPS):
            values = inputs.T.expand(count, -1, -1)
            for depth, (weights, bias) in enumerate(zip(leaves[::2], leaves[1::2], strict=True)):
                values = torch.baddbmm(bias, weights, values.tanh() if depth else values)
            adam.zero_grad()
            values.backward(values.detach() - 1)
            adam.step()

    return train


def with_networks(policies, inputs):
    networks = Networks(WIDTHS, range(policies))
    inputs = np.tile(inputs, (policies, 1, 1))

    def train():
        for _ in range(STEPS):
            layers = networks.forward(inputs)
            networks.backward(layers, layers[-1] - 1)
            networks.adam_step(1e-4, 0.5)

    return train


def microseconds(jobs):
    """The least CPU time of a step of each. They take turns, so that they share any noise."""
    least = dict.fromkeys(jobs, np.inf)
    for _ in range(REPEATS):
        for name, job in jobs.items():
            started = time.process_time()
            job()
            least[name] = min(least[name], time.process_time() - started)
    return {name: round(1e6 * seconds / STEPS) for name, seconds in least.items()}


def ppo_updates():
    """One minibatch: forward, backward and Adam."""
    inputs = np.random.default_rng(0).standard_normal((MINIBATCH, WIDTHS[0]), np.float32)
    for policies in (1, 4):
        jobs = {way.__name__: way(policies, inputs) for way in (with_networks, with_autograd)}
        yield {"policies": policies, "microseconds": microseconds(jobs)}


class PlainAdam(Adam):
    RATE, MEMORY = TurnedAdam.RATE, TurnedAdam.MEMORY


def potentials(samples):
    """The time to simplify a model, and the mean share of its four held-out costs that is left."""
    car = Simulator("MountainCar-v0").roll_out(10_000, 0, lambda s: 2 * (s[:, 1] > 0), 0.8)
    for name, data in {
        "hopper_drlhp": expert_rollouts(samples, "Hopper", 30_000, 0.3),
        "halfcheetah_drlhp": expert_rollouts(samples, "HalfCheetah", 20_000, 0.3),
        "mountaincar_drlhp_shaped": car,
    }.items():
        rewards = OnnxReward(onnx_file.load(samples / "models" / f"{name}.onnx"), data)(data)
        for optimiser, times in ((TurnedAdam, 1), (PlainAdam, 1), (PlainAdam, 2)):
            budget = {
                "STEPS": times * network.STEPS,
                "FEWEST_STEPS": times * network.FEWEST_STEPS,
                "ROWS_PER_STEP": network.ROWS_PER_STEP // times,
            }
            started = time.process_time()
            with patch.multiple(network, TurnedAdam=optimiser, **budget):
                found = [simplify_episodes(data, rewards, None, 0.99, s, CPU) for s in SEEDS]
            yield {
                "model": name,
                "optimiser": optimiser.__name__,
                "steps_times": times,
                "seconds": round((time.process_time() - started) / len(SEEDS), 2),
                "cost": round(
                    np.mean([each.after / each.before for run in found for each in run]), 4
                ),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=Path)
    args = parser.parse_args()
    with single_threaded(), threadpool_limits(1):
        for rows in (ppo_updates(), potentials(args.samples) if args.samples else ()):
            for row in rows:
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
