"""What a policy from scratch earns by the true reward, and figures that outlive a run."""

import json

import numpy as np

from reward_audit.config import PPOSettings
from reward_audit.envs.rollouts import rollout_each
from reward_audit.rl.ppo import PPO

SEEDS, EPISODES = (1, 2, 3), 1000 + np.arange(20)


def saved(path, make):
    if not path.exists():
        path.write_text(json.dumps(make()))
    return json.loads(path.read_text())


def mean_return(data):
    return float(data.logged.sum() / data.count)


def fresh_returns(folder, simulator, reward, steps, trained_in=None):
    """One for each seed. Side by side they learn what they would alone."""

    def train():
        learner = PPO(trained_in or simulator, PPOSettings(), seeds=SEEDS)
        learner.train([reward] * len(SEEDS), steps, rates=PPOSettings.annealed_rates)
        return list(map(mean_return, rollout_each(simulator, learner.act, len(SEEDS), EPISODES)))

    return saved(folder / f"{steps}.json", train)
