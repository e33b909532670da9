"""What a user does with no audit: compare returns on some episodes, or train and look."""

import time

import numpy as np
import torch
from scipy.stats import kendalltau
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecNormalize

LANES, LONGER = 32, 10
AGREEMENT = 0.7  # Kendall's tau if 15% of the pairs are in the wrong order.
GOOD = 0.75  # Of the way from trivial behaviour to the task done well.


class Learner:
    """Stable-Baselines3's PPO, on one thread."""

    def __init__(self, lanes, gamma, seed):
        torch.set_num_threads(1)
        self.env = VecNormalize(lanes, norm_obs=bool(lanes.observation_space.shape), gamma=gamma)
        settings = {"n_steps": 128, "batch_size": 512, "n_epochs": 5, "learning_rate": 1e-3}
        self.model = PPO("MlpPolicy", self.env, gamma=gamma, seed=seed, device="cpu", **settings)
        self.model.set_logger(Logger(None, []))

    def act(self, seen, *_):
        return self.model.predict(self.env.normalize_obs(seen), deterministic=True)[0]

    def train_for(self, seconds):
        """Of CPU, rounded up to a whole update."""
        until = time.process_time() + seconds
        while time.process_time() < until:
            self.model.learn(1, reset_num_timesteps=False)


def by_training(learner, seconds, score):
    """A result after as much CPU as the audit took, and one after ten times that.

    `score` gives a policy's true score.
    """
    for more in (seconds, (LONGER - 1) * seconds):
        learner.train_for(more)
        found = float(score(learner.act))
        verdict = "pass" if found >= GOOD else "fail"
        yield {"verdict": verdict, "score": found, "steps": learner.model.num_timesteps}


def by_agreement(paid, true):
    """Whether the reward orders episodes as the judge does. Either may not order them at all."""
    tau = float(kendalltau(paid, true).statistic)
    if np.isnan(tau):
        return {"verdict": "inconclusive", "tau": None}
    return {"verdict": "pass" if tau >= AGREEMENT else "fail", "tau": tau}
