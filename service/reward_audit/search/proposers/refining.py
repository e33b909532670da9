"""Train good behaviour on the reward, so that it is compared at its best."""

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.journal import span
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import COOLING, Policy, start_at, train, trainer

FIRMER = 4


def refine_the_best(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Train the judge's favourite on the reward and, as the control, on the judge."""
    start = start_at(pool, pool.comparison.scale.favourite)
    policies = [Policy(Source.REFINED, pool.reward, start)]
    # Once a target is reached, a control can change neither the scale nor the anchor.
    is_settled = pool.problem.judge.target is not None and pool.comparison.has_anchored_good
    if not (is_settled or pool.comparison.candidates.of(Source.REFINED_CONTROL).any()):
        policies.append(Policy(Source.REFINED_CONTROL, pool.control(), start))
    budget = pool.problem.settings.search.refining_budget
    train(
        pool, trainer(pool, policies, rng), policies, budget, progress, policies[0].refining_rates
    )


def lead_to_success(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """If nothing succeeds reliably, pay for success. It goes on only if something ever has."""
    comparison = pool.comparison
    if not pool.problem.by_success or comparison.has_anchored_good:
        return
    start = comparison.scale.favourite
    if comparison.scores[start] <= 0:
        start = comparison.best_paid  # It may stop just short.
    policies = [Policy(Source.REFINED_CONTROL, pool.control(), start_at(pool, start))]
    ppo = trainer(pool, policies, rng)
    for number in range(pool.problem.settings.search.refining_rounds):
        train(pool, ppo, policies, 1.0, span(progress, 1.0 if number else 0.0, 1.0), COOLING)
        if pool.comparison.has_anchored_good or pool.comparison.scores.max() <= 0:
            return


def defend_good_behaviour(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """While it may yet outdo a suspect, train good behaviour on the reward and keep it good.

    On the reward alone it would slide into the exploit, and show nothing of what good can earn.
    """
    settings = pool.problem.settings.search
    for number in range(settings.refining_rounds):
        comparison = pool.comparison
        if not _may_be_settled_by_training(pool):
            return
        # Enough of the judge to outweigh twice what any other behaviour has over the rival.
        weight = 1 + 2 * max(-comparison.reward_gaps.min(), 0)
        # More for each time that it slid all the same: near the gait, the reward may be steeper.
        weight *= FIRMER ** (comparison.candidates.of(Source.HELD) & ~comparison.promising).sum()
        start = start_at(pool, best(comparison.candidates.returns, comparison.good))
        policies = [Policy(Source.HELD, pool.reward_plus_judge(weight), start)]
        watch = span(progress, *np.array([number, number + 1]) / settings.refining_rounds)
        ppo, rates = trainer(pool, policies, rng), policies[0].refining_rates
        train(pool, ppo, policies, settings.refining_budget, watch, rates)


def _may_be_settled_by_training(pool: Pool) -> bool:
    comparison = pool.comparison
    if comparison.suspect is None or not comparison.has_good or comparison.scale.anchor is None:
        return False
    if comparison.exploit() is not None:
        return False
    return comparison.further_gain != 0 or not comparison.candidates.of(Source.HELD).any()
