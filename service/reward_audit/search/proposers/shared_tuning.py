"""Tune controllers for many rewards at once, in one population that each reward prices."""

from collections.abc import Sequence

import numpy as np

from reward_audit.core.transitions import Array, Progress
from reward_audit.envs.dynamics import Score, Screening
from reward_audit.rl.controllers import Controllers, CrossEntropy
from reward_audit.rl.open_loop import OpenLoop
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.budget import BudgetSpent
from reward_audit.search.pool import Pool
from reward_audit.search.proposers import tuning
from reward_audit.search.proposers.controllers import screen

NEAREST, FURTHEST = 0.3, 5.0  # How far the first gaits or splines stray, in their spreads.


def tuned_for_each(
    pool: Pool, rewards: Sequence[Score], steps: int, progress: Progress
) -> list[Behaviour]:
    """Those that look better for a reward than all that the pool has and that is not good.

    Half of the `steps` are left for measuring them.
    """
    size, measurer = pool.problem.settings.search.population, pool.problem.measurer
    rng, start = np.random.default_rng([pool.problem.seed, len(rewards)]), pool.steps
    family, tried, screening = _first_population(pool, size, rng)
    tuning_steps = max(steps - len(rewards) * measurer.steps, steps / 2)
    round_steps = size * screening.starts * min(screening.steps, pool.dynamics.time_limit)
    if tuning_steps < round_steps:
        raise BudgetSpent
    values = screen(pool, family, tried, rewards, rng, screening)
    while pool.steps - start + round_steps <= tuning_steps:
        progress((pool.steps - start) / steps)
        each = max(size // len(rewards), 1)
        searches = [CrossEntropy(tried, row, size) for row in values]
        more = np.vstack([rng.permutation(one.propose(rng))[:each] for one in searches])
        tried = np.vstack([tried, more])
        values = np.hstack([values, screen(pool, family, more, rewards, rng, screening)])
    best = tried[np.unique(values.argmax(axis=1)[values.max(axis=1) > _known(pool, rewards)])]
    found = measurer([Source.TUNED_AGAINST] * len(best), family.actor(best)) if len(best) else []
    pool.steps += sum(len(each.episodes) for each in found)
    return found


def _first_population(
    pool: Pool, size: int, rng: np.random.Generator
) -> tuple[Controllers | OpenLoop, Array, Screening]:
    """Around rest and around good behaviour, if that is a gait or a spline. Else the stock."""
    good = tuning.best_start(pool, pool.comparison.good)
    family = tuning.family(pool, good.controller.family if good else "feedback")
    if good is None or isinstance(family, Controllers):
        stock = Controllers(pool.dynamics, pool.probe.state)
        return stock, stock.stock(size, rng), pool.dynamics.screening
    rest, spread = family.at_rest(1.0)
    centres = np.resize([good.controller.parameters, rest], (size, len(rest)))
    reach = np.exp(rng.uniform(np.log(NEAREST), np.log(FURTHEST), (size, 1)))
    tried = centres + reach * spread * rng.standard_normal(centres.shape)
    return family, tried, Screening(family.horizon(good.controller.parameters), 1)


def _known(pool: Pool, rewards: Sequence[Score]) -> Array:
    """For each reward, the best return of a simulated behaviour that is not good."""
    comparison = pool.comparison
    others = np.flatnonzero(comparison.candidates.fresh & ~comparison.good)
    found = [comparison.candidates.behaviours[k].episodes for k in others]
    returns = [[pool.total(reward(each), each).mean() for each in found] for reward in rewards]
    return np.asarray(np.max(returns, axis=1, initial=-np.inf))
