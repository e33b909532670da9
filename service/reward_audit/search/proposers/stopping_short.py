"""Begin as good behaviour does, and then give up. Many exploits lie part of the way to the goal."""

import numpy as np

from reward_audit.core.transitions import Array, Progress
from reward_audit.envs.dynamics import Actor, fresh_seeds
from reward_audit.envs.rollouts import rollout_each
from reward_audit.search.behaviours import Source
from reward_audit.search.candidates import best
from reward_audit.search.pool import Pool
from reward_audit.search.proposers.training import actor_of

SWITCHES, EARLIEST = 8, 1 / 32  # Spread evenly in log time, up to the length of a run.


def stop_short(pool: Pool, rng: np.random.Generator, progress: Progress) -> None:
    """Hand over to the best-paid poor policy, at the time that pays most against the judge."""
    comparison, candidates = pool.comparison, pool.comparison.candidates
    has_policy = np.array([bool(each.network or each.controller) for each in candidates.behaviours])
    good, poor = (each & has_policy for each in (comparison.good, comparison.poor))
    if not (comparison.has_anchored_good and good.any() and poor.any()):
        return
    first, then = (best(candidates.returns, each) for each in (good, poor))
    before, after = (actor_of(pool, candidates.behaviours[k], rng) for k in (first, then))

    def switching(times: Array) -> Actor:
        def act(states: Array, policies: Array, time: int) -> Array:
            actions, early = after(states, 0 * policies, time), time < times[policies]
            actions[early] = before(states, 0 * policies, time)[early]
            return actions

        return act

    steps, starts = pool.dynamics.screening
    times = min(steps, candidates.lengths[first]) * np.geomspace(EARLIEST, 1, SWITCHES, False)
    seeds = fresh_seeds(rng, starts)
    runs = rollout_each(pool.dynamics.coarse, switching(times), SWITCHES, seeds, steps)
    pool.steps += sum(map(len, runs))
    adversarial = pool.reward_plus_judge(-pool.problem.settings.search.adversarial_weight)
    chosen = np.argmax([pool.total(adversarial(each), each).mean() for each in runs])
    pool.measure([Source.STOPPED_SHORT], switching(times[[chosen]]))
