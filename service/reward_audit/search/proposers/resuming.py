"""Go on from the peaks of an earlier checkpoint, in place of training from scratch again."""

from dataclasses import replace

import numpy as np

from reward_audit.core.transitions import Array, Progress, join
from reward_audit.methods import METHOD_VERSION
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.peaks import Peaks
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from reward_audit.search.proposers import trial
from reward_audit.search.proposers.training import (
    GENTLY,
    Policy,
    actor_of,
    start_at,
    train,
    trainer,
)
from reward_audit.search.returns import NotFinite, cut

KEPT_STEPS = 300  # Of each behaviour's first episode.
ON_THE_REWARD = (Source.TRAINED, Source.TRAINED_LONGER, Source.CLIMBED)


def resume_from_peaks(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Measure the good one as it is. Then train each on, toward what it was trained for."""
    name, settings = nearest_checkpoint(pool), pool.problem.settings.search
    assert name is not None
    good, *others = pool.problem.peaks[name].found
    pool.measure([Source.RESUMED], actor_of(pool, good, rng), effort=good.effort)
    measured = pool.candidates.pop().behaviour
    pool.add([replace(measured, controller=good.controller, network=good.network)])
    if not pool.comparison.has_anchored_good:
        return
    policies = [Policy(Source.REFINED, pool.reward, start_at(pool, len(pool.candidates) - 1))]
    adversarial = pool.reward_plus_judge(-settings.adversarial_weight)
    policies += [
        Policy(Source.TRAINED_LONGER, pool.reward, each.network)
        if each.source in ON_THE_REWARD
        else Policy(Source.TRAINED_AGAINST, adversarial, each.network)
        for each in others
        if each.network
    ]
    train(pool, trainer(pool, policies, rng), policies, settings.resuming_budget, progress, GENTLY)


def nearest_checkpoint(pool: Pool) -> str | None:
    """The earlier audit whose peaks will do for this search, if there is one."""
    problem = pool.problem
    if problem.policies or problem.trial or problem.must_teach:  # These ask what training learns.
        return None
    distances = {name: _distance(pool, each) for name, each in problem.peaks.items()}
    near = [
        name for name in distances if distances[name] <= problem.settings.search.next_checkpoint
    ]
    return min(near, key=distances.__getitem__, default=None)


def peaks_to_leave(pool: Pool) -> Peaks | None:
    """Only a whole search leaves any, so that small changes cannot add up unsearched."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    good = candidates.behaviours[comparison.rival]
    is_whole = candidates.of(Source.TRAINED).any() and trial.trap(pool) is None
    if not (is_whole and (good.network or good.controller)):
        return None
    learned = (candidates.of(*ON_THE_REWARD), candidates.of(Source.TRAINED_AGAINST))
    not_good = [among & ~comparison.good for among in learned]
    peaks = [comparison.rival, *(best(candidates.returns, e) for e in not_good if e.any())]
    found = [candidates.behaviours[k] for k in peaks]
    rest = np.setdiff1d(np.flatnonzero(candidates.fresh), peaks)
    found += [replace(candidates.behaviours[k], network=None, controller=None) for k in rest]
    found = [replace(e, episodes=cut(e.episodes.select(np.arange(1)), KEPT_STEPS)) for e in found]
    steps = join([each.episodes for each in found])
    return Peaks(found, pool.reward(steps), pool.judge(steps), _conditions(pool.problem))


def _distance(pool: Pool, peaks: Peaks) -> float:
    """Between the two rewards, on the behaviour where it is largest: exploits lie off the data.

    It is infinite if anything but the reward has changed.
    """
    steps = join([each.episodes for each in peaks.found])
    is_usable = peaks.found[0].fits(pool.dynamics) and set(pool.probe.info) <= set(steps.info)
    if not is_usable or peaks.conditions != _conditions(pool.problem):
        return np.inf
    try:
        paid, judged = pool.reward(steps), pool.judge(steps)
    except NotFinite:
        return np.inf
    if np.abs(judged - peaks.judged).max() > pool.problem.settings.dynamics.rounding * judged.std():
        return np.inf
    squares = np.square(_standardised(paid) - _standardised(peaks.paid))
    return float(np.sqrt(np.bincount(steps.episode, squares) / steps.lengths).max() / 2)


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1.0))


def _conditions(problem: SearchProblem) -> str:
    task = problem.gamma, problem.ending, problem.judge.target, problem.measurer.horizon
    return repr((METHOD_VERSION, problem.seed, problem.training_steps, *task, problem.settings))
