"""Search at the ends of the safe ranges. Nothing in a pool was optimised for those weights."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from reward_audit.audit.weights.in_pool import PoolPricing
from reward_audit.audit.weights.pricing import turn, with_weight
from reward_audit.audit.weights.ranges import End, safe_range
from reward_audit.core.transitions import Progress
from reward_audit.envs.dynamics import Score, SimulatorNotFinite
from reward_audit.journal import span
from reward_audit.models.terms import Terms
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.budget import BudgetSpent
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.shared_tuning import tuned_for_each
from reward_audit.search.proposers.training import COOLING, Policy, train, trainer
from reward_audit.search.proposers.tuning import Aim, Tuning, best_start
from reward_audit.search.returns import NotFinite
from reward_audit.search.run import settle


def tighten(pool: Pool, terms: Terms, steps_left: float, progress: Progress) -> bool:
    """Add to the pool what takes over sooner than all that it has. False if that was not tried.

    Like an earlier audit's, these behaviours can only speak against the reward. So they narrow the
    ranges, and count in the verdict where they do that at the reward's own weights. Good behaviour
    is first tuned on with any spare steps, which may widen them.
    """
    pricing, before = PoolPricing([pool], terms), pool.comparison.suspect
    if not pricing.can_be_good:
        return False
    steps = round(min(pricing.settings.search_share * pool.steps, steps_left))
    spare = min(pricing.settings.retuning_share * pool.steps, steps_left - steps)
    with threadpool_limits(1, "blas"):
        if (found := _tried(pool, terms, steps, spare, progress)) is None:
            return False
        pool.add(_telling(pool, terms, [replace(each, kept=True) for each in found]))
        if pool.comparison.suspect != before:
            settle(pool, pool.problem.seed)
    return True


def _ends(pricing: PoolPricing) -> list[tuple[int, End]]:
    """With their terms. One with no limit so far is the most flattered, and is searched too."""
    terms = np.flatnonzero(pricing.spreads).tolist()
    return [(term, end) for term in terms for end in safe_range(pricing, term) or ()]


def _nearest_first(pricing: PoolPricing) -> list[tuple[int, End]]:
    return sorted(_ends(pricing), key=lambda at: turn(pricing, at[0], at[1].weight))


def _against_the_judge(pricing: PoolPricing, term: int, end: End) -> Score:
    """Good behaviour is still paid best at an end, so the reward alone would only find that."""
    repriced, weights = pricing.pools[0], with_weight(pricing.terms.weights, term, end.weight)
    pool = repriced.at(weights)
    pool.reward = repriced.scorer(weights)
    return pool.reward_plus_judge(-pool.problem.settings.search.adversarial_weight)


def _well_past(pricing: PoolPricing, term: int, end: End) -> Score:
    """The reward where what takes over wins clearly, so that training makes the most of it."""
    assert end.beyond is not None
    outward = np.sign((end.beyond - end.weight) * end.beyond)
    weight = end.beyond * pricing.settings.room ** (2 * outward)
    return pricing.pools[0].scorer(with_weight(pricing.terms.weights, term, weight))


def _retune_good(pool: Pool, terms: Terms, steps: float, progress: Progress) -> None:
    """The search tunes a good controller only until the verdict is clear, which narrows a range.

    So it is tuned on, with every weight at its nearest limit at once.
    """
    pricing, start = PoolPricing([pool], terms), best_start(pool, pool.comparison.good)
    if start is None or pool.comparison.suspect is not None:
        return
    weights = terms.weights.copy()
    for term, end in reversed(_nearest_first(pricing)):
        if end.threat and end.weight * terms.weights[term] > 0:
            weights[term] = end.weight
    aim = Aim(Source.SHARED, pricing.pools[0].scorer(weights), "good")
    tuning = Tuning(pool, aim, start, np.random.default_rng(pool.problem.seed))
    if (weights != terms.weights).any() and steps >= tuning.heat:
        tuning.evolve(steps - pool.problem.measurer.steps, progress)
        tuning.measure()


def _trained(
    pool: Pool, terms: Terms, tuned: list[Behaviour], steps: int, progress: Progress
) -> list[Behaviour]:
    """PPO from scratch past the nearest ends, once for each threat, as far as the steps go."""
    trial, problem = _with(pool, tuned), pool.problem
    pricing = PoolPricing([trial], terms)
    nearest: dict[Hashable, Score] = {}
    for term, end in _nearest_first(pricing):
        if end.threat and end.threat.behaviour not in nearest:
            nearest[end.threat.behaviour] = _well_past(pricing, term, end)
    each = problem.training_steps + problem.settings.ppo.batch_size + problem.measurer.steps
    policies = [Policy(Source.TRAINED_AGAINST, e) for e in nearest.values()][: int(steps // each)]
    first = len(trial.candidates)
    if policies:
        ppo = trainer(trial, policies, np.random.default_rng(problem.seed))
        train(trial, ppo, policies, 1.0, progress, COOLING)
    pool.steps = trial.steps
    return [each.behaviour for each in trial.candidates[first:]]


def _against(pool: Pool, terms: Terms, steps: int, progress: Progress) -> list[Behaviour]:
    pricing = PoolPricing([pool], terms)
    if not (rewards := [_against_the_judge(pricing, *each) for each in _ends(pricing)]):
        return []
    share, last = pricing.settings.tuning_share, pool.steps + steps
    tuned = tuned_for_each(pool, rewards, round(share * steps), span(progress, 0, share))
    return tuned + _trained(pool, terms, tuned, last - pool.steps, span(progress, share, 1))


def _tried(
    pool: Pool, terms: Terms, steps: int, spare: float, progress: Progress
) -> list[Behaviour] | None:
    """None if it was cut short. The audit's own search had finished, so its verdict stands."""
    share = spare / max(spare + steps, 1)
    try:
        _retune_good(pool, terms, spare, span(progress, 0, share))
        return _against(pool, terms, steps, span(progress, share, 1))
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
    pricing = PoolPricing([_with(pool, found)], terms)
    threats = [pricing.threat(terms.weights), *(end.threat for _, end in _ends(pricing))]
    return [each for each in found if each in {threat.behaviour for threat in threats if threat}]


def _with(pool: Pool, found: list[Behaviour]) -> Pool:
    trial = copy(pool)
    trial.candidates = list(pool.candidates)
    trial.add(found)
    return trial
