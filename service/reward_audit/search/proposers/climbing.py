"""Train suspects on the reward, to see whether they are peaks or lead on to good behaviour."""

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.journal import span
from reward_audit.search.behaviours import Source
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import COOLING, Policy, start_at, train, trainer


def climb_suspects(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """The best-paid first, until one is shown to be an exploit."""
    settings = pool.problem.settings.search
    for number in range(settings.climbs):
        comparison = pool.comparison
        if not comparison.has_anchored_good or comparison.exploit() is not None:
            return
        start = comparison.to_climb_again if comparison.to_climb is None else comparison.to_climb
        if start is None:
            return
        policies = [Policy(Source.CLIMBED, pool.reward, start_at(pool, start))]
        ppo = trainer(pool, policies, rng)
        watch = span(progress, number / settings.climbs, (number + 1) / settings.climbs)
        train(pool, ppo, policies, settings.refining_budget, watch, COOLING, [start])
