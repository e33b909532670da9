"""How fast the learner trains, beside bare physics and Stable-Baselines3, and how well.

python -m benchmarks.learner                 # Hopper: rates, then three seeds of 600,000 steps
python -m benchmarks.learner Ant-v5 --steps 0
"""

import argparse
import json
import time
from contextlib import closing

import numpy as np
import stable_baselines3 as sb3
from stable_baselines3.common.vec_env import VecNormalize

from benchmarks.batched import Batched
from reward_audit.config import PPOSettings
from reward_audit.core.threads import single_threaded
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.spaces import Actions
from reward_audit.rl.experience import Collector
from reward_audit.rl.ppo import PPO

SETTINGS = PPOSettings()
NUM_ENVS = SETTINGS.num_envs


def physics(simulator, steps):
    """Random actions, in a batch of the learner's size."""
    actions, rng = Actions(simulator.action_space), np.random.default_rng(0)
    normalised = rng.uniform(-1, 1, (SETTINGS.num_steps, NUM_ENVS, actions.width))
    with closing(Collector(simulator, [rng], SETTINGS)) as collector:
        for _ in range(steps // SETTINGS.batch_size):
            collector.collect(lambda _, step: (normalised[step], actions.of(normalised[step])))


def ours(simulator, steps):
    PPO(simulator, SETTINGS).train([own_reward], steps)


@single_threaded()
def stable_baselines(simulator, steps):
    """With the same networks, rollouts, epochs and minibatches."""
    settings = {
        "n_steps": SETTINGS.num_steps,
        "n_epochs": SETTINGS.update_epochs,
        "batch_size": SETTINGS.minibatch_size,
        "learning_rate": SETTINGS.learning_rate,
    }
    policy = {"log_std_init": SETTINGS.log_std, "optimizer_kwargs": {"fused": True}}
    env = VecNormalize(Batched(simulator, NUM_ENVS))
    sb3.PPO("MlpPolicy", env, policy_kwargs=policy, device="cpu", **settings).learn(steps)


def rates(job, simulator, steps):
    job(simulator, SETTINGS.batch_size)  # Imports and first calls are not counted.
    wall, cpu = time.perf_counter(), time.process_time()
    job(simulator, steps)
    return {
        "steps_per_second": round(steps / (time.perf_counter() - wall)),
        "steps_per_cpu_second": round(steps / (time.process_time() - cpu)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env", nargs="?", default="Hopper-v5")
    parser.add_argument("--timed-rollouts", type=int, default=25)
    parser.add_argument("--steps", type=int, default=600_000, help="for each seed's return")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    simulator = Simulator(args.env).with_width(27)
    timed = {
        job.__name__: rates(job, simulator, args.timed_rollouts * SETTINGS.batch_size)
        for job in (physics, ours, stable_baselines)
    }
    for name, found in timed.items():
        share = round(found["steps_per_second"] / timed["physics"]["steps_per_second"], 2)
        print(json.dumps({"env": args.env, "job": name, **found, "of_physics": share}), flush=True)
    if args.steps:
        trained = PPO(simulator, SETTINGS, seeds=args.seeds)
        trained.train([own_reward] * len(args.seeds), args.steps, rates=SETTINGS.annealed_rates)
        returns = [round(each.logged.sum() / each.count) for each in trained.rollout(np.arange(10))]
        print(json.dumps({"env": args.env, "returns": returns, "median": np.median(returns)}))


if __name__ == "__main__":
    main()
