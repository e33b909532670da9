"""The user's policies: measured as they are, then cloned and trained further on the reward."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Episodes, Progress, ignore_progress
from reward_audit.envs import recording
from reward_audit.envs.dynamics import fresh_seeds
from reward_audit.search.behaviours import Source
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import GENTLY, Policy, train, trainer


def try_given_policies(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """All are measured before any is trained, so that a small budget still covers each."""
    given = pool.problem.policies
    starts = {name: _measured(pool, name) for name in given}
    clones = [Policy(Source.GIVEN_TRAINED, pool.reward, _shown(pool, name, rng)) for name in given]
    budget = pool.problem.settings.search.refining_budget
    train(pool, trainer(pool, clones, rng), clones, budget, progress, GENTLY)
    ends = [pool.candidates.pop().behaviour for _ in given][::-1]
    pool.add(
        replace(end, policy=name, climbed_from=starts[name])
        for name, end in zip(given, ends, strict=True)
    )


def _measured(pool: Pool, name: str) -> int:
    """Its number among the simulated behaviours. Another reward's search may have measured it."""
    for number, each in enumerate(pool.simulated):
        if each.source is Source.GIVEN and each.policy == name and not each.kept:
            return number
    policy = pool.problem.policies[name]
    pool.measure([Source.GIVEN], lambda states, *_: policy(states))
    pool.add([replace(pool.candidates.pop().behaviour, policy=name)])
    return len(pool.simulated) - 1


def _shown(pool: Pool, name: str, rng: np.random.Generator) -> Episodes:
    """The states that it reaches under noise, with the actions that it meant there."""
    settings, policy = pool.problem.settings, pool.problem.policies[name]
    steps = round(settings.search.cloning_budget * pool.problem.training_steps)
    together = min(pool.dynamics.max_batch, settings.ppo.num_envs)
    seed, noise = int(fresh_seeds(rng, 1)[0]), settings.search.cloning_noise
    noisy = recording.record(pool.dynamics, steps, seed, policy, noise, ignore_progress, together)
    pool.steps += len(noisy)
    return replace(noisy, action=policy(noisy.state))
