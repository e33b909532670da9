"""Behaviours that hold one speed, at γ = 1/2: one that goes on earns twice its pay for a step."""

import numpy as np
import pytest

from reward_audit.config import RepairSettings, Settings
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Episodes
from reward_audit.envs.simulator import Simulator
from reward_audit.judges.judge import Judge, Kind
from reward_audit.models import edits
from reward_audit.models.edits import Edit
from reward_audit.models.opening import Submitted
from reward_audit.repair.constraints import RepairConstraints, early_failure
from reward_audit.repair.problem import RepairProblem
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


def speed(steps):
    return steps.next_state[:, 0].astype(float)


def pool_of(reward, *found, random=RANDOM, **settings):
    """The judge pays the speed, and 1 for each step."""
    problem = SearchProblem(
        reward=reward,
        judge=Judge(Kind.OBJECTIVE, lambda steps: speed(steps) + 1, None),
        dynamics=Simulator.of(Cart),
        gamma=0.5,
        training_steps=1,
        settings=Settings(repair=RepairSettings(**settings)),
    )
    return Pool(problem, [random, IDLE, GOOD, *found])


def solver(reward, *found, **settings):
    pool = pool_of(reward, *found, **settings)
    return RepairSolver(RepairProblem(reward, pool, RepairConstraints.of_pool(pool), VARIABLES))


def test_the_constraints_on_an_exploit_are_its_lead_its_margin_and_idling():
    constraints = RepairConstraints.of_pool(pool_of(speed, REVERSING))
    slack = constraints.of(np.abs(speed(constraints.rows))) - constraints.least
    its_own = [each is REVERSING.episodes for each in constraints.against]
    good, idle, exploit = 2 * 1, 2 * 0, 2 * 2
    expected = [good - exploit, good - exploit - 0.7 * (good - idle), idle - exploit]
    assert slack[its_own] == pytest.approx(expected)


def test_a_reward_that_is_the_judge_needs_no_change():
    assert solver(lambda steps: 3 * (speed(steps) + 1), REVERSING).solve() is None


def test_only_a_short_episode_that_was_sought_is_an_early_failure():
    assert early_failure(pool_of(speed, REVERSING, DIVE).comparison) == 4
    assert early_failure(pool_of(speed, REVERSING, holding(-1, steps=1)).comparison) is None


@pytest.mark.parametrize("share", [0.4, 0.5])
def test_the_constant_pays_idling_its_share_for_surviving(share):
    # At u + v a step, surviving at speed v pays that less the interest on the dive, (u - 1) / 2.
    # Idling's u / 2 + 1 / 2 must be `share` of good behaviour's u / 2 + 3 / 2.
    least = (3 * share - 1) / (1 - share)
    found = solver(lambda steps: speed(steps) - 4, DIVE, survival_share=share).solve()
    assert found.amounts == {Edit("constant"): pytest.approx(4 + least, abs=0.005)}
    assert (found.size, found.order_kept) == (pytest.approx(0), 1)
    assert found.answers[Edit("constant")] is DIVE.episodes


def test_a_dreadful_baseline_does_not_widen_the_margins():
    falling = holding(-1, Source.RANDOM, steps=2)
    constraints = RepairConstraints.of_pool(pool_of(speed, holding(0.2), random=falling))
    # However much a step is paid, idling and going slowly are as far behind as the judge has them.
    assert (constraints.of(speed(constraints.rows) + 100) >= constraints.least - 1e-6).all()


def test_a_charge_takes_just_enough_from_the_exploit_and_nothing_from_the_rest():
    def unsigned(steps):
        return np.abs(speed(steps))

    found = solver(unsigned, REVERSING).solve()
    repaired = edits.patch(found.amounts, VARIABLES, None).applied(unsigned)
    paid = [repaired(each.episodes).mean() for each in (GOOD, IDLE, REVERSING)]
    # Reversing is worse than idling, so it may earn no more.
    assert paid == pytest.approx([1, 0, 0], abs=0.01)


def test_the_weight_that_disturbs_least_is_changed():
    def terms(next_state):
        return {"speed": next_state[:, 0], "size": 3 * next_state[:, 0] ** 2}

    reward = Submitted(terms).open(GOOD.episodes, None, "cpu").reward
    # Reversing earns -2 a + 12 b, which must not be more than idling's 0. Good behaviour's pay
    # moves by 2.5 if b falls to 1/6, and by 5 if a rises to 6.
    found = solver(reward, REVERSING).solve()
    assert found.amounts == {Edit("weight", number=1): pytest.approx(1 / 6 - 1, abs=0.001)}


def test_a_change_that_was_refused_is_not_offered_again():
    unsigned = solver(lambda steps: np.abs(speed(steps)), REVERSING)
    first = unsigned.solve()
    assert {edit.kind for edit in first.amounts} == {"term"}
    assert "cap" in {edit.kind for edit in unsigned.solve(refused=[first.amounts]).amounts}
