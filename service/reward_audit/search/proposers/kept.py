"""Behaviours that earlier searches found. They can only speak against a reward."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Array, Progress
from reward_audit.envs.rollouts import rollout
from reward_audit.search.behaviours import BASELINES, Behaviour, distinct
from reward_audit.search.pool import Pool
from reward_audit.search.returns import NotFinite

MOST_KEPT_EXPLOITS = 8


def replay_kept(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Take again the actions of the best-paid ones that are not good.

    What comes of that is a real behaviour of these dynamics, whatever dynamics it was found in.
    """
    threats = [(_threat(pool, each), each) for each in _usable(pool)]
    threats.sort(key=lambda pair: -pair[0])
    for threat, behaviour in threats[: pool.problem.settings.search.replayed]:
        if threat > -np.inf:
            pool.add([_replayed(pool, behaviour)])


def to_keep(pool: Pool) -> list[Behaviour]:
    """The suspect and the exploits so far, and the extremes, which another judge may find poor."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    by_return = np.argsort(-candidates.returns, kind="stable")
    poor = by_return[comparison.poor[by_return]][:1].tolist()
    extremes = [*poor, comparison.best_paid, comparison.rival, comparison.scale.favourite]
    found = [candidates.behaviours[k] for k in extremes if not candidates.recorded[k]]
    exploits = [each for each in _usable(pool) if each.was_exploit]
    if comparison.suspect is not None:
        exploits.insert(0, replace(candidates.behaviours[comparison.suspect], was_exploit=True))
    chosen = distinct([*exploits[:MOST_KEPT_EXPLOITS], *found])
    return [each for each in chosen if each.source not in BASELINES]


def _usable(pool: Pool) -> list[Behaviour]:
    kept = (each for each in pool.problem.kept if each.source not in BASELINES)
    return distinct(each for each in kept if each.fits(pool.dynamics))


def _threat(pool: Pool, behaviour: Behaviour) -> float:
    """Its return as it was stored; minus infinity if it is good, or this search has it already."""
    if len(distinct([*pool.simulated, behaviour])) == len(distinct(pool.simulated)):
        return -np.inf
    if not set(pool.probe.info) <= set(behaviour.episodes.info):
        return np.inf
    try:
        candidate = pool.evaluate(behaviour)
    except NotFinite:
        return np.inf
    score = pool.comparison.scale.scores(candidate.judge_sums).mean()
    return (
        float(candidate.returns.mean()) if score < pool.problem.settings.verdict.good else -np.inf
    )


def _replayed(pool: Pool, behaviour: Behaviour) -> Behaviour:
    stored = behaviour.episodes

    def act(states: Array, episodes: Array, time: int) -> Array:
        return np.asarray(stored.action[stored.bounds[episodes] + time % stored.lengths[episodes]])

    episodes = rollout(pool.dynamics, act, behaviour.seeds, pool.problem.measurer.horizon)
    pool.steps += len(episodes)
    return replace(behaviour, episodes=episodes, kept=True)
