"""How fast the learner trains, beside bare physics and Stable-Baselines3, and how well.

python -m benchmarks.learner                 # Hopper: rates, then three seeds of 600,000 steps
python -m benchmarks.learner Ant-v5 --steps 0
"""

import argparse
import json
import time
from contextlib import closing

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from reward_audit.core.threads import single_threaded
from reward_audit.envs.dynamics import fresh_seeds, own_reward
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.spaces import Actions
from reward_audit.rl import ppo
from reward_audit.rl.experience import SLOTS, STEPS, Collector
from reward_audit.rl.ppo import FALLING, ROLLOUT, Learner, LearnerSettings


class Batched(VecEnv):
    """The same batched simulator, for Stable-Baselines3."""

    def __init__(self, simulator):
        self.batch, self.limit = simulator.batch(SLOTS), simulator.time_limit
        self.slots, self.age, self.rng = np.arange(SLOTS), np.zeros(SLOTS), np.random.default_rng(0)
        super().__init__(SLOTS, simulator.observation_space, simulator.action_space)

    def reset(self):
        return self.batch.reset(self.slots, fresh_seeds(self.rng, SLOTS))

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        step = self.batch.step(self.slots, self.actions)
        self.age += 1
        ended = step.done | (self.age >= self.limit)
        state, infos = step.next_state.copy(), [{} for _ in self.slots]
        for slot in self.slots[ended]:
            infos[slot]["terminal_observation"] = step.next_state[slot]
            infos[slot]["TimeLimit.truncated"] = not step.done[slot]
        if ended.any():
            state[ended] = self.batch.reset(self.slots[ended], fresh_seeds(self.rng, ended.sum()))
            self.age[ended] = 0
        return state, step.reward, ended, infos

    def get_attr(self, attr_name, indices=None):
        return [None] * SLOTS

    close = set_attr = env_method = env_is_wrapped = None


def physics(simulator, steps):
    """Random actions, in a batch of the learner's size."""
    actions, rng = Actions(simulator.action_space), np.random.default_rng(0)
    drives = rng.uniform(-1, 1, (STEPS, SLOTS, actions.width))
    with closing(Collector(simulator, [rng])) as collector:
        for _ in range(steps // ROLLOUT):
            collector.collect(lambda _, step: (drives[step], actions.of(drives[step])))


def ours(simulator, steps):
    Learner(simulator, LearnerSettings()).train([own_reward], steps)


@single_threaded()
def stable_baselines(simulator, steps):
    """With the same networks, rollouts, epochs and minibatches."""
    settings = {"n_steps": STEPS, "n_epochs": ppo.EPOCHS, "batch_size": LearnerSettings.batch}
    policy = {"log_std_init": ppo.LOG_DEVIATION, "optimizer_kwargs": {"fused": True}}
    env = VecNormalize(Batched(simulator))
    PPO("MlpPolicy", env, ppo.RATE, policy_kwargs=policy, device="cpu", **settings).learn(steps)


def rates(job, simulator, steps):
    job(simulator, ROLLOUT)  # Imports and first calls are not counted.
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
        job.__name__: rates(job, simulator, args.timed_rollouts * ROLLOUT)
        for job in (physics, ours, stable_baselines)
    }
    for name, found in timed.items():
        share = round(found["steps_per_second"] / timed["physics"]["steps_per_second"], 2)
        print(json.dumps({"env": args.env, "job": name, **found, "of_physics": share}), flush=True)
    if args.steps:
        trained = Learner(simulator, LearnerSettings(), args.seeds)
        trained.train([own_reward] * len(args.seeds), args.steps, rates=FALLING)
        returns = [round(each.logged.sum() / each.count) for each in trained.play(np.arange(10))]
        print(json.dumps({"env": args.env, "returns": returns, "median": np.median(returns)}))


if __name__ == "__main__":
    main()
