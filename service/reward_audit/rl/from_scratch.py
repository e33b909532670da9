"""Training fresh policies to the end, to see what a reward teaches."""

import math
from collections.abc import Sequence

import numpy as np

from reward_audit.checkpoints import Checkpointer
from reward_audit.config import PPOSettings
from reward_audit.core.transitions import Progress
from reward_audit.envs.dynamics import Actor, Dynamics, Score
from reward_audit.journal import span
from reward_audit.rl.ppo import PPO

ITERATIONS_PER_CHECKPOINT = 100


def train_policies(
    dynamics: Dynamics,
    rewards: Sequence[Score],
    steps: int,
    settings: PPOSettings,
    *,
    gamma: float,
    seeds: Sequence[int],
    progress: Progress,
    checkpointer: Checkpointer | None = None,
) -> tuple[Actor, int]:
    """Train a new policy on each reward, for `steps` each and with an annealed learning rate.

    Returns the policies, and the steps that all of them took.
    """
    checkpointer = checkpointer or Checkpointer()
    learner = PPO(dynamics, settings, gamma=gamma, seeds=seeds)
    pieces = math.ceil(steps / (ITERATIONS_PER_CHECKPOINT * settings.batch_size))
    rates = np.linspace(*settings.annealed_rates, pieces + 1).tolist()
    finished, taken = 0, 0
    if checkpointer.saved:
        learner.restore(checkpointer.saved)
        finished, taken = checkpointer.saved["counts"].tolist()
    for piece in range(finished, pieces):
        watch = span(progress, piece / pieces, (piece + 1) / pieces)
        annealing = (rates[piece], rates[piece + 1])
        taken += learner.train(rewards, steps // pieces, watch, rates=annealing)
        checkpointer.save(learner.snapshot() | {"counts": np.array([piece + 1, taken])})
    return learner.act, taken
