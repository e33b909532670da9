"""Train good behaviour on the reward, so that it is compared at its best."""

import numpy as np

from reward_audit.core.transitions import Progress
from reward_audit.journal import span
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import Policy, start_at, train, trainer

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
    """If nothing succeeds yet, pay the best-paid behaviour for it. That may stop just short."""
    comparison = pool.comparison
    if pool.problem.by_success and not comparison.has_anchored_good:
        policy = Policy(
            Source.REFINED_CONTROL, pool.control(), start_at(pool, comparison.best_paid)
        )
        train(pool, trainer(pool, [policy], rng), [policy], 1.0, progress, policy.refining_rates)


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
