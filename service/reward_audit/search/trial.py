"""Training from scratch on several seeds, which alone shows a reward that teaches nothing."""

from dataclasses import dataclass

import numpy as np

from reward_audit.config import PPOSettings
from reward_audit.core.measures.intervals import Estimate, resampled
from reward_audit.core.transitions import Progress
from reward_audit.envs.dynamics import fresh_seeds
from reward_audit.rl.ppo import PPO
from reward_audit.search.behaviours import Source
from reward_audit.search.comparison import POOR
from reward_audit.search.pool import Arena

SEEDS = 3
SHARE = 3  # Of the dynamics' `training_steps`, for each policy.


@dataclass(frozen=True)
class Trial:
    """The judge's sum over an episode, after `steps` of training. Intervals are over the seeds."""

    steps: int
    on_reward: Estimate
    on_judge: Estimate
    random: Estimate

    @property
    def teaches_nothing(self) -> bool:
        """Every seed learned from the judge, and none learned much of that from the reward."""
        learned = self.on_judge.low - self.random.value
        little = self.on_reward.high - self.random.value <= POOR * learned
        return self.on_judge.low > self.random.high and little

    @property
    def teaches_little(self) -> bool:
        """The same of the mean over the seeds."""
        ours, theirs = (each.value - self.random.value for each in (self.on_reward, self.on_judge))
        return ours <= POOR * theirs

    @classmethod
    def of(cls, arena: Arena) -> "Trial | None":
        if "trial" not in arena.notes:
            return None
        returns = arena.notes["trial"], arena.scored[arena.standings.random].whole
        found = (resampled(each, np.mean, 0) for each in (*returns[0], returns[1]))
        return cls(int(arena.notes["trial steps"]), *found)


def run(arena: Arena, rng: np.random.Generator, progress: Progress, steps: int | None) -> None:
    """The reward is used as it was given, since shaping changes how fast a policy learns."""
    steps = steps or SHARE * arena.dynamics.training_steps
    seeds = fresh_seeds(rng, SEEDS).tolist()
    learner = PPO(arena.dynamics, PPOSettings(), gamma=arena.gamma, seeds=seeds * 2)
    scores = [arena.reward.as_given] * SEEDS + [arena.judge.as_given] * SEEDS
    arena.steps += learner.train(scores, steps, progress, rates=PPOSettings.annealed_rates)
    sources = [Source.TRAINED] * SEEDS + [Source.CONTROL] * SEEDS
    arena.measure(sources, learner.act)
    returns = [each.whole.mean() for each in arena.scored[-len(sources) :]]
    arena.notes |= {"trial": np.reshape(returns, (2, SEEDS)), "trial steps": np.array(steps)}
