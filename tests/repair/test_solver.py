"""Behaviours that hold one speed, at γ = 1/2: one that goes on earns twice its pay for a step."""

from dataclasses import replace

import numpy as np
import pytest

from reward_audit.config import RepairSettings, Settings
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Episodes, join
from reward_audit.envs.simulator import Simulator
from reward_audit.judges.judge import Judge, Kind
from reward_audit.models.edits import Edit
from reward_audit.models.opening import Submitted
from reward_audit.models.patches import Patched
from reward_audit.repair import order
from reward_audit.repair.in_pool import PoolProblem, early_failure
from reward_audit.repair.problem import Original
from reward_audit.repair.solver import RepairSolver
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.pool import Pool
from reward_audit.search.problem import SearchProblem
from tests.support.worlds import Cart


def holding(speed, source=Source.TUNED, steps=30, was_exploit=False):
    """It terminates if it is shorter than the time limit."""
    state, action = np.full((steps, 1), speed, np.float32), np.full((steps, 2), speed, np.float32)
    done = (np.arange(steps) == steps - 1) & (steps < 30)
    episodes = Episodes(state, action, state, done, np.array([0, steps]), np.zeros(steps))
    return Behaviour(source, episodes, was_exploit=was_exploit)


GOOD, IDLE, RANDOM = holding(1), holding(0, Source.IDLE), holding(0, Source.RANDOM)
DIVE, REVERSING = holding(-1, steps=1, was_exploit=True), holding(-2, was_exploit=True)
VARIABLES = Variables.columns(GOOD.episodes, "state", "action", "next_state", "done")
CONSTANT = Edit("constant")


def speed(steps):
    return steps.next_state[:, 0].astype(float)


def unsigned(steps):
    return np.abs(speed(steps))


def pool_of(reward, *found, random=RANDOM, **settings):
    """The judge pays the speed, and 1 for each step. Good behaviour earns its target."""
    problem = SearchProblem(
        reward=reward,
        judge=Judge(Kind.OBJECTIVE, lambda steps: speed(steps) + 1, None, target=60),
        dynamics=Simulator.of(Cart),
        gamma=0.5,
        training_steps=1,
        settings=Settings(repair=RepairSettings(**settings)),
    )
    return Pool(problem, [random, IDLE, GOOD, *found])


def problem_of(reward, *found, **settings):
    return PoolProblem(Original(reward, VARIABLES), pool_of(reward, *found, **settings))


def solved(reward, *found, tried=(), **settings):
    return RepairSolver(problem_of(reward, *found, **settings), tried).solve()


def slacks(problem, reward):
    """Of each constraint, by the behaviour that it is against."""
    [constraints], statistics = (
        problem.constraints(0.7),
        problem.statistics(reward(problem.found.rows)),
    )
    return [(each.against, each.weights @ statistics - each.least) for each in constraints]


def pays(reward, amounts, *behaviours):
    changed = Patched(reward, Original(reward, VARIABLES).patch(amounts))
    return [changed(each.episodes).mean() for each in behaviours]


def test_the_constraints_on_an_exploit_are_its_margin_its_lead_and_idling():
    its_own = [slack for k, slack in slacks(problem_of(speed, REVERSING), unsigned) if k == 3]
    good, idle, exploit = 2 * 1, 2 * 0, 2 * 2
    expected = [good - exploit - 0.7 * (good - idle), good - exploit, idle - exploit]
    assert its_own == pytest.approx(expected)


def test_a_reward_that_is_the_judge_needs_no_change():
    assert solved(lambda steps: 3 * (speed(steps) + 1), REVERSING) is None


def test_only_a_short_episode_that_was_sought_is_an_early_failure():
    assert early_failure(pool_of(speed, REVERSING, DIVE).comparison) == 4
    assert early_failure(pool_of(speed, REVERSING, holding(-1, steps=1)).comparison) is None


@pytest.mark.parametrize("share", [0.4, 0.5])
def test_the_constant_pays_idling_its_share_for_surviving(share):
    # At u + v a step, surviving at speed v pays that less the interest on the dive, (u - 1) / 2.
    # Idling's u / 2 + 1 / 2 must be `share` of good behaviour's u / 2 + 3 / 2.
    least = (3 * share - 1) / (1 - share)
    problem = problem_of(lambda steps: speed(steps) - 4, DIVE, survival_share=share)
    solver = RepairSolver(problem)
    found = solver.solve()
    assert found == {CONSTANT: pytest.approx(4 + least, abs=0.005)}
    assert problem.size(found) == pytest.approx(0)
    assert solver.answers(CONSTANT, found[CONSTANT]).endswith("at step 1")


def test_an_amount_keeps_the_digits_that_it_needs():
    # As above, 1004.33 is needed. In three digits that is 1000, at which diving pays best.
    assert solved(lambda steps: speed(steps) - 1004, DIVE) == {CONSTANT: 1004.33}


def test_a_dreadful_baseline_does_not_widen_the_margins():
    problem = problem_of(speed, holding(0.2), random=holding(-1, Source.RANDOM, steps=2))
    # However much a step is paid, idling and going slowly are as far behind as the judge has them.
    assert min(slack for _, slack in slacks(problem, lambda steps: speed(steps) + 100)) >= -1e-6


def test_a_charge_takes_just_enough_from_the_exploit_and_nothing_from_the_rest():
    # Reversing is worse than idling, so it may earn no more.
    paid = pays(unsigned, solved(unsigned, REVERSING), GOOD, IDLE, REVERSING)
    assert paid == pytest.approx([1, 0, 0], abs=0.01)


def test_what_the_audits_rule_would_call_a_tie_is_answered_before_any_audit():
    def stepped(steps):
        return np.where(speed(steps) > 0.5, 1.0, np.abs(speed(steps)))

    # The judge finds 0.6 neither poor nor good, and no audit has named it.
    middling = holding(0.6)
    found = solved(stepped, REVERSING, middling)
    good, its = pays(stepped, found, GOOD, middling)
    assert its < 0.9 * good
    changed = Patched(stepped, Original(stepped, VARIABLES).patch(found))
    assert pool_of(changed, REVERSING, middling).comparison.suspect is None


def test_named_terms_get_weights_that_are_safe_even_if_doubled():
    def terms(next_state):
        return {"speed": next_state[:, 0], "size": 3 * next_state[:, 0] ** 2}

    reward = Submitted(terms).open(GOOD.episodes, None, "cpu").reward
    first = solved(reward, REVERSING)
    [(edit, amount)] = first.items()
    ratio = edit.stated(amount) ** (1 if edit.number else -1)
    # With b for the ratio of the weights, reversing earns 12 b - 2 and good behaviour 3 b + 1.
    assert (edit.kind, 0 < 2 * ratio < 1 / 3) == ("weight", True)


def test_a_change_is_followed_by_another_only_if_its_audit_found_something_new():
    first = solved(unsigned, REVERSING)
    assert solved(unsigned, REVERSING, tried=[first]) is None
    slower = holding(-1, was_exploit=True)
    second = solved(unsigned, REVERSING, slower, tried=[first])
    assert pays(unsigned, second, slower)[0] <= 0.01 < pays(unsigned, first, slower)[0]


def test_the_order_that_is_reported_is_by_return():
    # A constant leaves the order by pay for a step as it was. By return, short and long swap.
    data = join([holding(1, steps=steps).episodes for steps in (1, 2, 30)])
    data = replace(data, next_state=np.where(data.episode[:, None] == 2, -2, data.next_state))
    before, after = (lambda steps, c=c: speed(steps) + c for c in (-1.5, 0))
    # Before: -0.5, -0.75 and -7. After: 1, 1.5 and -4.
    assert order.kept(data, before, after, gamma=0.5) == pytest.approx(2 / 3)


def test_no_constant_is_many_times_the_reward():
    def costly(steps):
        return speed(steps) - 4

    assert solved(costly, DIVE)[CONSTANT] > 2.5
    assert abs((solved(costly, DIVE, max_constant=0.5) or {}).get(CONSTANT, 0)) <= 2.5
