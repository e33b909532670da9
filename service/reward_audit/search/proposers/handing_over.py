"""Begin as good behaviour does, and then hand over to a poor policy.

Many exploits lie part of the way to the goal, or work only from some states.
"""

from collections.abc import Callable

import numpy as np

from reward_audit.core.transitions import Array, Episodes, Progress
from reward_audit.envs.dynamics import Actor, fresh_seeds
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.spaces import features
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import actor_of
from reward_audit.search.starts import overpaid

THRESHOLDS = 8
EARLIEST = 1 / 32  # Of a run. Times are spread evenly in their logarithm.
RIDGE, FARTHEST = 10.0, 3.0  # In samples, and in standard deviations.

Cue = Callable[[Array, int], Array]
"""A number for each state at a time. The poor policy takes over once it reaches a threshold."""


def hand_over(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """To the best-paid poor policy at a time, and to a partial exploit where it works."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    has_policy = np.array([bool(each.network or each.controller) for each in candidates.behaviours])
    good, poor = (each & has_policy for each in (comparison.good, comparison.poor))
    if not (comparison.has_anchored_good and good.any()):
        return
    first = best(candidates.returns, good)
    shares = comparison.exploiting_shares(first) * (has_policy & ~comparison.good)
    if poor.any():
        _by_time(_HandOver(pool, first, best(candidates.returns, poor), rng))
    if shares.max() < comparison.settings.negligible:
        return
    if pool.comparison.exploit() is None and overpaid(pool.comparison) is None:
        _by_state(_HandOver(pool, first, int(shares.argmax()), rng))


class _HandOver:
    """From one candidate's policy to another's, for good, at what pays most against the judge."""

    def __init__(self, pool: Pool, first: int, then: int, rng: np.random.Generator) -> None:
        self.pool, self.first, self.then, self.rng = pool, first, then, rng
        found = pool.comparison.candidates.behaviours
        self._before, self._after = (actor_of(pool, found[k], rng) for k in (first, then))
        self._aim = pool.reward_plus_judge(-pool.problem.settings.search.adversarial_weight)

    def tried(self, cue: Cue, thresholds: Array, seeds: Array) -> tuple[Episodes, Array]:
        """A short run for each threshold and seed, and which of its steps are the poor policy's."""
        pool, times = self.pool, np.full(len(seeds), np.inf)
        steps, _ = pool.dynamics.screening
        runs = rollout(pool.dynamics.coarse, self._actor(cue, thresholds, times), seeds, steps)
        pool.steps += len(runs)
        return runs, runs.step >= times[runs.episode]

    def payoffs(self, runs: Episodes, steps: Array) -> Array:
        """Of each run, over these of its steps."""
        return self.pool.total(self._aim(runs) * steps, runs)

    def measure_best(self, cue: Cue, thresholds: Array, starts: int) -> tuple[Episodes, Array]:
        """Add the best of these thresholds to the pool, and return what `tried` gave."""
        seeds = np.tile(fresh_seeds(self.rng, starts), len(thresholds))
        runs, handed = self.tried(cue, thresholds.repeat(starts), seeds)
        payoffs = self.payoffs(runs, np.ones(len(runs))).reshape(-1, starts).mean(axis=1)
        count = len(self.pool.problem.measurer.reset_seeds)
        chosen = np.full(count, thresholds[payoffs.argmax()])
        actor = self._actor(cue, chosen, np.full(count, np.inf))
        self.pool.take([self.pool.problem.measurer.by_episode(Source.STOPPED_SHORT, actor)])
        return runs, handed

    def _actor(self, cue: Cue, thresholds: Array, times: Array) -> Actor:
        """It notes in `times` when each episode was handed over."""

        def act(states: Array, episodes: Array, time: int) -> Array:
            due = episodes[cue(states, time) >= thresholds[episodes]]
            times[due] = np.minimum(times[due], time)
            actions, early = self._after(states, 0 * episodes, time), time < times[episodes]
            actions[early] = self._before(states, 0 * episodes, time)[early]
            return actions

        return act


def _clock(states: Array, time: int) -> Array:
    return np.full(len(states), time)


def _by_time(hand_over: _HandOver) -> None:
    pool = hand_over.pool
    steps, starts = pool.dynamics.screening
    longest = min(steps, pool.comparison.candidates.lengths[hand_over.first])
    hand_over.measure_best(_clock, longest * np.geomspace(EARLIEST, 1, THRESHOLDS, False), starts)


def _by_state(hand_over: _HandOver) -> None:
    """Learn from which states it pays, as skill chaining learns an option's initiation set."""
    pool, rng, settings = hand_over.pool, hand_over.rng, hand_over.pool.problem.settings.search
    screened, _ = pool.dynamics.screening
    steps = min(screened, pool.problem.measurer.horizon)
    budget = settings.handing_budget * pool.problem.training_steps
    starts = max(1, round(budget / steps / THRESHOLDS))
    longest = min(steps, pool.comparison.candidates.lengths[hand_over.first])
    times = rng.uniform(-1, longest / 2, starts * THRESHOLDS)
    runs, handed = hand_over.tried(_clock, times, fresh_seeds(rng, len(times)))
    states, payoffs, paid = [], [], pool.comparison.candidates.returns[hand_over.then]
    for _ in range(settings.refining_rounds):
        at = np.flatnonzero(handed & ((runs.step == 0) | ~np.roll(handed, 1)))
        if len(at) < 2:
            return
        discounts = (pool.gamma ** runs.step[at]).clip(np.finfo(float).tiny)
        states.append(runs.state[at])
        payoffs.append(hand_over.payoffs(runs, handed)[runs.episode[at]] / discounts)
        cue = _fitted(pool, np.concatenate(states), np.concatenate(payoffs))
        thresholds = np.quantile(cue(states[0], 0), np.linspace(0.1, 0.95, THRESHOLDS))
        runs, handed = hand_over.measure_best(cue, thresholds, starts)
        comparison, last = pool.comparison, len(pool.candidates) - 1
        if comparison.ties[last] or not comparison.is_gaining(last, since=paid):
            return
        paid = comparison.candidates.returns[last]


def _fitted(pool: Pool, states: Array, payoffs: Array) -> Cue:
    """Ridge regression on each column and its square, so the best states may lie in a middle."""
    space = pool.dynamics.observation_space
    columns = features(space, states)
    mean, deviation = columns.mean(axis=0), columns.std(axis=0) + 1e-6

    def design(states: Array) -> Array:
        z = ((features(space, states) - mean) / deviation).clip(-FARTHEST, FARTHEST)
        return np.hstack([z, z**2 - 1])

    rows = design(states)
    gram = rows.T @ rows + RIDGE * np.eye(rows.shape[1])
    weights = np.linalg.solve(gram, rows.T @ (payoffs - payoffs.mean()))
    return lambda states, time: design(states) @ weights
