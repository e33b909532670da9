"""Behavioural cloning of the data."""

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.search.behaviours import Source
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import Policy, trainer


def clone_the_data(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Clone its best episodes, and the best-paid of its poor ones."""
    wanted = [
        Policy(Source.CLONE, pool.reward, pool.good_episodes()),
        Policy(Source.CLONE_OF_POOR, pool.reward, pool.well_paid_poor_episodes()),
    ]
    known = pool.comparison.candidates
    if clones := [each for each in wanted if each.start and not known.of(each.source).any()]:
        ppo = trainer(pool, clones, rng)
        pool.measure([each.source for each in clones], ppo.act, networks=ppo.networks())
