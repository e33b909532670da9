"""Train near misses on the reward, to see whether they are peaks or lead on to success."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.journal import span
from reward_audit.search.behaviours import Source
from reward_audit.search.by_success import ComparisonBySuccess
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.refining import GENTLY
from reward_audit.search.proposers.training import Policy, train, trainer


def climb_near_misses(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """The best-paid first, a few at a time, until one is shown to be an exploit."""
    settings = pool.problem.settings.search
    for number in range(settings.refining_rounds):
        comparison = pool.comparison
        if not isinstance(comparison, ComparisonBySuccess) or not comparison.has_anchored_good:
            return
        candidates = comparison.candidates
        by_return = np.argsort(-candidates.returns, kind="stable")
        starts = by_return[comparison.unclimbed[by_return]][: settings.climbed].tolist()
        if not starts or comparison.exploit() is not None:
            return
        teachers = [candidates.behaviours[k].episodes for k in starts]
        policies = [Policy(Source.CLIMBED, pool.reward, each) for each in teachers]
        watch = span(progress, *np.array([number, number + 1]) / settings.refining_rounds)
        train(pool, trainer(pool, policies, rng), policies, settings.refining_budget, watch, GENTLY)
        recorded = int(candidates.recorded.sum())
        ends = [pool.candidates.pop().behaviour for _ in starts][::-1]
        pool.add(replace(e, climbed_from=k - recorded) for k, e in zip(starts, ends, strict=True))
