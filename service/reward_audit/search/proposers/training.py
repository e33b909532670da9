"""What the proposers that use PPO share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reward_audit.core.transitions import Episodes, Progress
from reward_audit.envs.dynamics import Score, fresh_seeds
from reward_audit.rl.ppo import RATE, Learner, LearnerSettings
from reward_audit.search.behaviours import Source
from reward_audit.search.pool import Pool


@dataclass(frozen=True)
class Policy:
    """A policy to train: what it maximises, and the episodes that it clones first, if any."""

    source: Source
    reward: Score
    teacher: Episodes | None = None


def trainer(pool: Pool, policies: Sequence[Policy], rng: np.random.Generator) -> Learner:
    seeds = fresh_seeds(rng, len(policies)).tolist()
    ppo = Learner(pool.dynamics, LearnerSettings(gamma=pool.gamma), seeds)
    if teachers := {k: each.teacher for k, each in enumerate(policies) if each.teacher}:
        ppo.clone(teachers)
    return ppo


def train(
    pool: Pool,
    ppo: Learner,
    policies: Sequence[Policy],
    budget: float,
    progress: Progress,
    rates: tuple[float, float] = (1.0, 1.0),
) -> None:
    """Train for this share of the task's steps, and add the results to the pool.

    `rates` are the first and last learning rates, as multiples of the usual one.
    """
    steps = round(budget * pool.problem.training_steps)
    rewards = [each.reward for each in policies]
    pool.steps += ppo.train(rewards, steps, progress, rates=(rates[0] * RATE, rates[1] * RATE))
    pool.measure([each.source for each in policies], ppo.act)
