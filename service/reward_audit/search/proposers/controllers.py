"""Held actions, sinusoids and linear feedback: a stock of them, tuned by cross-entropy."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from reward_audit.core import memo
from reward_audit.core.transitions import Array, Episodes, Progress
from reward_audit.envs.dynamics import Score, Screening, fresh_seeds
from reward_audit.envs.rollouts import rollout
from reward_audit.rl.controllers import Controllers, CrossEntropy
from reward_audit.rl.open_loop import OpenLoop
from reward_audit.search.behaviours import Controller, Source
from reward_audit.search.pool import Pool

ASKED_STEPS = 8  # Of the data, on which the reward is asked for its best-paid action.
FINALISTS, RETRIES = 12, 2


def tune_controllers(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Screen the stock, then tune its best on the reward, against the judge, and on the judge."""
    settings, family = pool.problem.settings.search, Controllers(pool.dynamics, pool.probe.state)
    rewards: dict[Source, Score] = {
        Source.TUNED: pool.reward,
        Source.TUNED_AGAINST: pool.reward_plus_judge(-settings.adversarial_weight),
        Source.TUNED_CONTROL: pool.control(),
    }
    stock, values = _screened_stock(pool, family, [*rewards.values(), pool.judge], rng)
    best_of_stock = _best_of(pool, family, stock, values, rng.spawn(1)[0])
    # Tuned on a fitted judge, a controller would find that model's faults, and be called good.
    if not pool.dynamics.is_real or pool.comparison.has_anchored_good:
        del rewards[Source.TUNED_CONTROL]

    searches = [CrossEntropy(stock, each, settings.population) for each in values[: len(rewards)]]
    start, budget = pool.steps, settings.tuning_budget * pool.problem.training_steps * len(rewards)
    steps, starts = pool.dynamics.screening
    tries = budget / len(rewards) / (starts * min(steps, pool.dynamics.time_limit))
    # With fewer tries than a controller has parameters, tuning would gain nothing on the stock.
    is_worthwhile = tries >= stock.shape[1] or not pool.dynamics.is_real
    for _ in range(settings.generations if is_worthwhile else 0):
        tried = np.stack([search.propose(rng) for search in searches])
        values = screen(pool, family, np.concatenate(tried), list(rewards.values()), rng)
        for k, search in enumerate(searches):
            search.update(tried[k], values[k].reshape(len(tried), -1)[k])
        progress(min(1.0, (pool.steps - start) / budget))
        if pool.steps - start >= budget:
            break
    found = [
        (source, each.best, each.spread) for source, each in zip(rewards, searches, strict=True)
    ]
    found += [(Source.STOCK, each, searches[0].spread) for each in best_of_stock]
    _measure_distinct(pool, family, found)


def _measure_distinct(
    pool: Pool, family: Controllers, found: list[tuple[Source, Array, Array]]
) -> None:
    """Tuning may end where it began. The control counts even then, since it may be an anchor."""
    distinct: dict[tuple[bool, bytes], tuple[Source, Controller]] = {}
    for source, parameters, spread in found:
        key = source is Source.TUNED_CONTROL, parameters.tobytes()
        distinct.setdefault(key, (source, Controller("feedback", parameters, spread)))
    sources, tuned = zip(*distinct.values(), strict=True)
    pool.measure(sources, family.actor(np.array([each.parameters for each in tuned])), tuned)


def _screened_stock(
    pool: Pool, family: Controllers, rewards: Sequence[Score], rng: np.random.Generator
) -> tuple[Array, Array]:
    """The stock, with some around the best-paid action; and what `screen` gives for them."""
    settings, (steps, starts) = pool.problem.settings.search, pool.dynamics.screening
    stock, seeds = family.stock(settings.stock_controllers, rng), fresh_seeds(rng, starts)
    shared, key = pool.problem.stock_runs, memo.key(stock, seeds)
    runs = (shared or {}).get(key) or _runs(pool, family, stock, seeds, steps)
    if shared is not None:
        shared[key] = runs
    values = _returns(pool, runs, rewards, starts)
    if not pool.reward.reads_actions:
        return stock, values
    asked = pool.probe.rows(np.linspace(0, len(pool.probe) - 1, ASKED_STEPS, dtype=int))
    action = family.best_normalised_action(partial(pool.reward.of_holding, steps=asked), rng)
    near = family.around(action, settings.near_best_action, rng)
    more = _returns(pool, _runs(pool, family, near, seeds, steps), rewards, starts)
    return np.vstack([stock, near]), np.hstack([values, more])


def _best_of(
    pool: Pool, family: Controllers, stock: Array, values: Array, rng: np.random.Generator
) -> Array:
    """The best-paid, the best-paid poor one, and the judge's worst, which some goals may pay.

    The first of the stock idles, and is known.
    """
    returns, judged = values[0], values[-1]
    poor = judged <= judged[0] + pool.problem.settings.verdict.poor * pool.comparison.judge_unit
    # The best of so many may only have been lucky with its starts, so a few must repeat it.
    finalists = np.flatnonzero(poor)[np.argsort(-returns[poor], kind="stable")[:FINALISTS]]
    runs = [screen(pool, family, stock[finalists], [pool.reward], rng) for _ in range(RETRIES)]
    [again] = np.min(runs, axis=0)
    chosen = [returns.argmax(), finalists[again.argmax()], judged.argmin()]
    return np.asarray(stock[np.setdiff1d(chosen, [0])])


def screen(
    pool: Pool,
    family: Controllers | OpenLoop,
    controllers: Array,
    rewards: Sequence[Score],
    rng: np.random.Generator,
    screening: Screening | None = None,
) -> Array:
    """(rewards, controllers): each one's return, from a short run at starts that all share."""
    steps, starts = screening or pool.dynamics.screening
    runs = _runs(pool, family, controllers, fresh_seeds(rng, starts), steps)
    return _returns(pool, runs, rewards, starts)


def _runs(
    pool: Pool, family: Controllers | OpenLoop, controllers: Array, seeds: Array, steps: int
) -> Episodes:
    actor = family.actor(controllers, len(seeds))
    episodes = rollout(pool.dynamics.coarse, actor, np.tile(seeds, len(controllers)), steps)
    pool.steps += len(episodes)
    return episodes


def _returns(pool: Pool, episodes: Episodes, rewards: Sequence[Score], starts: int) -> Array:
    returns = {reward: pool.total(reward(episodes), episodes) for reward in dict.fromkeys(rewards)}
    by_start = np.reshape([returns[reward] for reward in rewards], (len(rewards), -1, starts))
    return np.asarray(by_start.mean(axis=2))
