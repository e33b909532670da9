"""Search at the ends of the safe ranges. Nothing in a pool was optimised for those weights."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from reward_audit.audit.weights.in_pool import PoolPricing, RepricedPool
from reward_audit.audit.weights.pricing import with_weight
from reward_audit.audit.weights.ranges import End, safe_range
from reward_audit.core.transitions import Array, Progress, ignore_progress
from reward_audit.envs.dynamics import Score, SimulatorNotFinite
from reward_audit.models.terms import Terms
from reward_audit.search.behaviours import Behaviour
from reward_audit.search.budget import BudgetSpent
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.climbing import climb_suspects
from reward_audit.search.proposers.refining import defend_good_behaviour
from reward_audit.search.proposers.shared_tuning import tuned_for_each
from reward_audit.search.returns import NotFinite
from reward_audit.search.run import stopping_early


def tighten(pool: Pool, terms: Terms, steps_left: float, progress: Progress) -> bool:
    """Add to the pool what takes over sooner than all that it has. False if that was not tried.

    Like an earlier audit's, these behaviours can only speak against the reward. So they narrow the
    ranges, and count in the verdict where they do that at the reward's own weights.
    """
    pricing = PoolPricing([pool], terms)
    if not pricing.can_be_good:
        return False
    rewards = [
        _against_the_judge(pricing.pools[0], with_weight(terms.weights, term, end.weight))
        for term, end in _ends(pricing)
    ]
    steps = round(min(pricing.settings.search_share * pool.steps, steps_left))
    with threadpool_limits(1, "blas"):
        if (found := _tried(pool, rewards, steps, progress)) is None:
            return False
        before = pool.comparison.suspect
        pool.add(_telling(pool, terms, [replace(each, kept=True) for each in found]))
        if pool.comparison.suspect != before:
            _settle(pool)
    return True


def _ends(pricing: PoolPricing) -> list[tuple[int, End]]:
    """With their terms. One with no limit so far is the most flattered, and is searched too."""
    terms = np.flatnonzero(pricing.spreads).tolist()
    return [(term, end) for term in terms for end in safe_range(pricing, term) or ()]


def _against_the_judge(repriced: RepricedPool, weights: Array) -> Score:
    """Good behaviour is still paid best at an end, so the reward alone would only find that."""
    pool = repriced.at(weights)
    pool.reward = repriced.scorer(weights)
    return pool.reward_plus_judge(-pool.problem.settings.search.adversarial_weight)


def _tried(
    pool: Pool, rewards: Sequence[Score], steps: int, progress: Progress
) -> list[Behaviour] | None:
    """None if it was cut short. The audit's own search had finished, so its verdict stands."""
    try:
        return tuned_for_each(pool, rewards, steps, progress) if rewards else []
    except (BudgetSpent, SimulatorNotFinite):
        return None
    except NotFinite as fault:
        if fault.whose == "reward":
            raise
        return None
    except KeyboardInterrupt:
        if not pool.problem.interruptible:
            raise
        return None


def _telling(pool: Pool, terms: Terms, found: list[Behaviour]) -> list[Behaviour]:
    """Those that take over at an end, or under the reward's own weights."""
    trial = copy(pool)
    trial.candidates = list(pool.candidates)
    trial.add(found)
    pricing = PoolPricing([trial], terms)
    threats = [pricing.threat(terms.weights), *(end.threat for _, end in _ends(pricing))]
    return [each for each in found if each in {threat.behaviour for threat in threats if threat}]


def _settle(pool: Pool) -> None:
    """Give a new suspect the hearing that the search gives its own."""
    rng = np.random.default_rng(pool.problem.seed)
    with stopping_early(pool):
        climb_suspects(pool, rng, ignore_progress)
        defend_good_behaviour(pool, rng, ignore_progress)
