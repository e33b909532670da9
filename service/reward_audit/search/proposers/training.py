"""What the proposers that use PPO share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.transitions import Episodes, Progress
from reward_audit.envs.dynamics import Actor, Score, fresh_seeds
from reward_audit.rl.ppo import PPO, Network
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.tuning import family

# The first and last learning rates, as multiples of the usual one.
STEADY, COOLING = (1.0, 1.0), (1.0, 0.1)
GENTLY = (1 / 3, 1 / 30)  # A clone soon unlearns at the usual rate.
STEPS_PER_CLONE_UPDATE = 15  # On a small budget, cloning would take longer than training.


@dataclass(frozen=True)
class Policy:
    """A policy to train: what it maximises, and a network or episodes to start from, if any."""

    source: Source
    reward: Score
    start: Network | Episodes | None = None

    @property
    def refining_rates(self) -> tuple[float, float]:
        is_learned = isinstance(self.start, Network) and not self.start.began_as_clone
        return COOLING if is_learned else GENTLY


def trainer(pool: Pool, policies: Sequence[Policy], rng: np.random.Generator) -> PPO:
    seeds = fresh_seeds(rng, len(policies)).tolist()
    usual = pool.problem.settings.ppo
    updates = min(usual.clone_updates, -(-pool.problem.training_steps // STEPS_PER_CLONE_UPDATE))
    settings = replace(usual, clone_updates=updates)
    ppo = PPO(pool.dynamics.coarse, settings, gamma=pool.gamma, seeds=seeds)
    starts = [each.start for each in policies]
    ppo.adopt({k: each for k, each in enumerate(starts) if isinstance(each, Network)})
    ppo.clone({k: each for k, each in enumerate(starts) if isinstance(each, Episodes)})
    return ppo


def train(
    pool: Pool,
    ppo: PPO,
    policies: Sequence[Policy],
    budget: float,
    progress: Progress,
    rates: tuple[float, float] = STEADY,
    origins: Sequence[int] = (),
) -> None:
    """Train for this share of the task's steps, and add the results to the pool.

    `origins` are the candidates that the policies go on from.
    """
    steps = round(budget * pool.problem.training_steps)
    rewards = [each.reward for each in policies]
    usual = pool.problem.settings.ppo.learning_rate
    pool.steps += ppo.train(rewards, steps, progress, rates=(rates[0] * usual, rates[1] * usual))
    sources = [each.source for each in policies]
    pool.measure(sources, ppo.act, origins=origins, networks=ppo.networks())


def actor_of(pool: Pool, behaviour: Behaviour, rng: np.random.Generator) -> Actor:
    """Its controller, or else its network, as the policy with the number 0."""
    if tuned := behaviour.controller:
        return family(pool, tuned.family).actor(tuned.parameters[None])
    return trainer(pool, [Policy(behaviour.source, pool.reward, behaviour.network)], rng).act


def start_at(pool: Pool, number: int) -> Network | Episodes | None:
    """A candidate's own network, or else episodes to clone."""
    behaviour = pool.candidates[number].behaviour
    if behaviour.source is Source.DATA:
        return pool.good_episodes()
    return behaviour.network or behaviour.episodes
