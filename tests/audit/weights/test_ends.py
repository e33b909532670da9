"""The search at the ends, from a pool that knows only how to arrive."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from reward_audit.audit.weights import ends
from reward_audit.audit.weights.in_pool import PoolPricing
from reward_audit.audit.weights.ranges import safe_range
from reward_audit.envs.simulator import Simulator
from reward_audit.judges.judge import Judge, Kind
from reward_audit.models.own_reward import OwnReward
from reward_audit.models.terms import Terms
from reward_audit.search.behaviours import Source
from reward_audit.search.pool import Pool
from reward_audit.search.problem import Measurer, SearchProblem
from reward_audit.search.proposers.tuning import at_rest, family
from tests.audit.test_own_reward import Shuttle
from tests.support.worlds import Cart

TIME, SEARCHED = 1, 160_000


def arriving(time):
    """A pool, as if a search had taken so many steps, and its reward's terms."""
    dynamics = Simulator.of(partial(Shuttle, time=time)).recording_info(["*"])
    reward = OwnReward(Measurer(dynamics).random().episodes, "reward_*")
    judge = Judge(Kind.SUCCESS, lambda episodes: episodes.info["arrived"], target=1)
    return going_forward(reward, judge, dynamics), reward.terms


def problem_of(reward, judge, dynamics):
    return SearchProblem(
        reward=reward, judge=judge, dynamics=dynamics, gamma=0.99, training_steps=4096
    )


def going_forward(reward, judge, dynamics):
    pool = Pool.of_baselines(problem_of(reward, judge, dynamics))
    pool.measure([Source.REFINED], lambda states, *_: np.ones((len(states), 2), np.float32))
    pool.steps = SEARCHED
    return pool


def tighten(pool, terms, steps_left=np.inf):
    return ends.tighten(pool, terms, steps_left, lambda done: None)


def test_the_pool_alone_flatters_a_range_and_the_search_tightens_it():
    """Arriving earns about 7 (0.5 - cost), hovering 100 (0.74 - cost) and trivial behaviour
    100 (0.2 - cost). The first must lead the second by 0.3 of its lead over the third: cost > 1.
    """
    pool, terms = arriving(time=-2.0)

    def least_cost():
        return 2 * safe_range(PoolPricing([pool], terms), TIME)[0].limit

    assert least_cost() < 0.3
    assert tighten(pool, terms)
    assert least_cost() == pytest.approx(1, abs=0.15)
    assert SEARCHED < pool.steps <= 1.25 * SEARCHED
    assert pool.comparison.suspect is None


def test_what_it_finds_against_the_rewards_own_weights_counts_in_the_verdict():
    pool, terms = arriving(time=-0.4)
    assert pool.comparison.suspect is None
    assert tighten(pool, terms)
    assert pool.comparison.suspect is not None


def test_a_term_that_only_shapes_has_no_limit():
    def values(batch):
        before, after = np.sin(5 * batch.state), np.sin(5 * batch.next_state)
        return np.hstack([batch.next_state, 0.99 * after - before])

    terms, dynamics = Terms(("speed", "shaping"), np.ones(2), values), Simulator.of(Cart)
    judge = Judge(Kind.OBJECTIVE, lambda episodes: episodes.next_state[:, 0], target=50)
    pricing = PoolPricing([going_forward(terms, judge, dynamics)], terms)
    assert [end.limit for end in safe_range(pricing, 1)] == [None, None]
    assert safe_range(pricing, 0)[0].limit == 0


def test_with_no_steps_left_or_no_trust_there_are_no_ranges_and_the_verdict_stands():
    pool, terms = arriving(time=-1.0)
    assert not tighten(pool, terms, steps_left=100)
    assert (pool.steps, pool.unfinished) == (SEARCHED, None)
    pool.problem = replace(pool.problem, repeats_data=False)
    assert not tighten(pool, terms)


def test_a_good_controller_is_tuned_on_so_that_its_waste_does_not_narrow_a_range():
    """The second action does nothing, and is charged for. Without it, no charge is too high."""

    def values(batch):
        return np.column_stack([batch.next_state[:, 0], -np.square(batch.action[:, 1])])

    terms, dynamics = Terms(("speed", "horn"), np.array([1, 0.2]), values), Simulator.of(Cart)
    judge = Judge(Kind.OBJECTIVE, lambda episodes: episodes.next_state[:, 0], target=50)
    pool = Pool.of_baselines(problem_of(terms, judge, dynamics))
    wasteful = at_rest(pool, "spline").controller
    wasteful = wasteful._replace(parameters=wasteful.parameters + 1)
    actor = family(pool, "spline").actor(wasteful.parameters[None])
    pool.measure([Source.TUNED_HELD], actor, [wasteful])
    pool.steps = 3 * SEARCHED

    def most_charge():
        return safe_range(PoolPricing([pool], terms), 1)[1].weight

    wasting = most_charge()
    assert tighten(pool, terms)
    assert most_charge() > 3 * wasting
