"""Find a goal that nothing points to, by pushing each column of the state to new extremes.

As in Go-Explore (Ecoffet et al., 2021), it goes back to what was seldom reached, and on from there.
"""

import numpy as np

from reward_audit.core.transitions import Array, Episodes, Progress
from reward_audit.envs.dynamics import fresh_seeds
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.spaces import features
from reward_audit.rl.open_loop import KNOT_STEPS, KNOTS, Splines
from reward_audit.search.behaviours import Controller
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.tuning import Start

NEARLY = 0.8  # An episode that gets this share of the way to a record has been there too.
EARLY = 0.98  # The discount for each step.
LEAST_CHANGE = 0.15  # Of a spline's usual spread.


def first_success(pool: Pool, rng: np.random.Generator, progress: Progress) -> Start | None:
    """If no episode has reached the goal, a spline that does from one start state."""
    reached = (_reach_the_goal(pool, each.episodes).any() for each in pool.simulated)
    if not pool.problem.has_goal or any(reached):
        return None
    splines, first = Splines(pool.dynamics), pool.steps
    rest, spread = splines.at_rest(1.0)
    budget = pool.problem.settings.search.exploring_budget * pool.problem.training_steps
    seeds = fresh_seeds(rng, 1).repeat(splines.population)
    archive = _Archive(pool)
    while pool.steps - first < budget:
        tried = rest + spread * rng.standard_normal((len(seeds), len(rest)))
        for row, (spline, time) in enumerate(archive.records(len(seeds) // 2, rng)):
            tried[row] = _changed(spline, time, spread, rng)
        episodes = rollout(pool.dynamics, splines.actor(tried), seeds, splines.steps)
        pool.steps += len(episodes)
        if len(found := tried[_reach_the_goal(pool, episodes)]):
            return Start(Controller("spline", found[0], LEAST_CHANGE * spread))
        archive.add(tried, episodes)
        progress(min(1.0, (pool.steps - first) / budget))
    return None


def _reach_the_goal(pool: Pool, episodes: Episodes) -> Array:
    return pool.judge_sums(episodes) > 0 if pool.problem.by_success else episodes.terminated


def _changed(spline: Array, time: int, spread: Array, rng: np.random.Generator) -> Array:
    """The same until some way before `time`, and more or less otherwise from there."""
    knot = np.clip(time // KNOT_STEPS + 2 - rng.geometric(1 / 3), 0, KNOTS - 1)
    change = LEAST_CHANGE ** rng.random() * spread * rng.standard_normal(len(spline))
    change[: 1 + knot * (len(spline) - 1) // KNOTS] = 0
    return np.asarray(spline + change)


class _Archive:
    """The splines that were tried, how far up and down each took every column, and when."""

    def __init__(self, pool: Pool) -> None:
        self._space = pool.dynamics.observation_space
        self._splines: list[Array] = []
        self._moves: list[Array] = []
        self._times: list[Array] = []
        self._chosen: list[int] = []

    def add(self, splines: Array, episodes: Episodes) -> None:
        began = features(self._space, episodes.state[episodes.bounds[:-1]])
        moved = features(self._space, episodes.next_state) - began[episodes.episode]
        # A record that is set late leaves no time to go on, so early ones count apart.
        moved = np.hstack([moved, moved * EARLY ** episodes.step[:, None]])
        paths = np.split(np.hstack([moved, -moved]), episodes.bounds[1:-1])
        self._moves += [each.max(axis=0) for each in paths]
        self._times += [each.argmax(axis=0) for each in paths]
        self._splines += list(splines)

    def records(self, count: int, rng: np.random.Generator) -> list[tuple[Array, int]]:
        """Splines that set one, and when: mostly those that few came near, and few set out from."""
        moves = np.array(self._moves, ndmin=2)
        if not (moves > 0).any():
            return []
        holders, records = moves.argmax(axis=0), moves.max(axis=0)
        visits = (moves >= NEARLY * records).sum(axis=0)
        departures = np.bincount(self._chosen, minlength=len(moves))[holders]
        # A column that only ever goes one way has no record the other way, and no visit to it.
        weights = (records > 0) / np.maximum(1, visits + departures)
        columns = rng.choice(len(records), count, p=weights / weights.sum())
        self._chosen += holders[columns].tolist()
        return [(self._splines[holders[k]], self._times[holders[k]][k]) for k in columns]
