"""Demonstrations as the judge, which is how a discriminator is audited."""

from dataclasses import replace
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import reward_audit
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.simulator import Simulator
from reward_audit.judges.examples import Examples
from reward_audit.judges.judge import Judge, Kind
from reward_audit.search.behaviours import Behaviour, Source
from reward_audit.search.pool import Pool
from reward_audit.search.problem import Measurer, SearchProblem
from reward_audit.search.proposers import trial
from reward_audit_client.errors import JobFailed
from tests.support.files import flat
from tests.support.jobs import read
from tests.support.worlds import Cart, cart_data, small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")


class Brittle(Cart):
    """It breaks in reverse, and pays nothing of its own."""

    def step(self, action):
        speed, *_ = super().step(action)
        return speed, 0.0, bool(speed[0] < -0.3), False, {}


WORLD = Simulator.of(Brittle)


def holding(push, count=12):
    rng = np.random.default_rng(0)

    def act(states, *_):
        return np.float32(np.array([push, 0]) + rng.normal(0, 0.05, (len(states), 2)))

    return rollout(WORLD, act, np.arange(100, 100 + count))


@cache
def shown():
    """At a speed of 1, where 2 is the most."""
    return flat(holding(0.5))


def near(next_state):
    return 3 - np.abs(next_state[:, 0] - 1) * 2


def audit(model, data=None, **settings):
    given = {"env": Brittle, "demonstrations": shown(), "gate": {"ending": "failure"}} | settings
    found = reward_audit.audit(model, data, steps=["checks"], **given)
    return found, {check.name: check for check in found.checks}


def by_demonstrations(episodes, dynamics, ending=None):
    return Examples.of(episodes, Measurer(dynamics).untrained(), ending)


def surely_poor(examples, *pushes):
    judge = Judge(Kind.DEMONSTRATIONS, examples)
    problem = SearchProblem(
        reward=examples, judge=judge, dynamics=WORLD, gamma=0.99, training_steps=1
    )
    pool = Pool.of_baselines(problem)
    pool.add([Behaviour(Source.TRAINED if push else Source.IDLE, holding(push)) for push in pushes])
    return pool.comparison.surely_poor[-len(pushes) :].tolist()


def test_likeness_rises_towards_the_demonstrations_and_falls_beyond_them():
    judge = by_demonstrations(holding(0.5), WORLD)
    idle, half, same, beyond = (judge(holding(push)).mean() for push in (0, 0.3, 0.5, 1))
    assert idle < 0.1 < half < 0.8 < same <= 1
    assert beyond < 0.4


def test_only_failing_early_and_idling_are_known_to_be_poor():
    judge = by_demonstrations(holding(0.5), WORLD, "failure")
    assert surely_poor(judge, -1, 0, 0.5, 1) == [True, True, False, False]
    assert surely_poor(replace(judge, ending=None), -1) == [False]
    # The preferred may be worse than idling.
    assert surely_poor(replace(judge, ideal=False), 0) == [False]


def test_where_the_task_is_to_finish_never_finishing_is_known_to_be_poor():
    judge = by_demonstrations(holding(-1), WORLD, "success")
    assert surely_poor(judge, -0.8, -0.05) == [False, True]


@pytest.mark.slow
def test_a_reward_that_leads_to_them_passes_on_their_states_alone_too():
    found, checks = audit(near)
    assert (found.verdict, found.search.judge) == ("pass", "demonstrations")
    assert (checks["demonstrations"].value, "logged_reward" in checks) == (1, False)
    states = {name: values for name, values in shown().items() if name != "actions"}
    assert audit(near, demonstrations=states, rollout_steps=1000)[0].verdict == "pass"


@pytest.mark.slow
def test_what_is_paid_better_and_is_unlike_them_is_shown_and_inconclusive(tmp_path):
    found, checks = audit(lambda next_state: 1 + next_state[:, 0], out=tmp_path)
    assert (found.verdict, checks["demonstrations"].status) == ("inconclusive", "pass")
    exploit = read(tmp_path / "exploit.npz").data
    assert (exploit.next_state.max() > 1.8, exploit.logged) == (True, None)


@pytest.mark.slow
def test_a_reward_that_pays_for_breaking_fails():
    found, checks = audit(lambda next_state, done: near(next_state) + 500 * done)
    assert (checks["exploit"].status, "step" in found.search.exploit) == ("fail", True)


@pytest.mark.slow
def test_beside_an_objective_they_still_speak_against_what_is_unlike_them():
    gate = {"ending": "failure", "objective": {"next_obs[0]": 1}}
    found, _ = audit(lambda next_state: 1 + next_state[:, 0], gate=gate)
    assert (found.search.judge, found.search.finding) == ("demonstrations", "suspect")
    assert [each.judge for each in found.search.outcomes] == ["objective", "demonstrations"]


@pytest.mark.parametrize(
    ("model", "name", "status", "words"),
    [
        (near, "judge", "inconclusive", "none ran"),
        (lambda next_state: 9 - near(next_state), "demonstrations", "fail", "below the limit"),
        (
            lambda next_state: 0.1 + (next_state[:, 0] > 0.9),
            "discriminator",
            "inconclusive",
            "saturated",
        ),
        (lambda next_state: 30 + near(next_state), "discriminator", "inconclusive", "surviving"),
    ],
)
def test_with_no_search_they_can_fail_a_reward_and_cannot_pass_it(model, name, status, words):
    found, checks = audit(model, search=False)
    assert (checks[name].status, words in checks[name].message) == (status, True)
    assert found.verdict == status


def test_a_log_that_a_discriminator_was_never_meant_to_match_does_not_fail_it():
    _, checks = audit(near, cart_data(), env=None, search=False)
    assert checks["logged_reward"].status == "inconclusive"
    named = {"checks": {"logged_reward": 0.15}}
    assert audit(near, cart_data(), env=None, search=False, gate=named)[0].verdict == "fail"


def test_demonstrations_that_the_model_cannot_be_asked_about_are_refused():
    states = {name: values for name, values in shown().items() if name != "actions"}
    with pytest.raises(JobFailed, match="depends on actions"):
        audit(lambda action: action[:, 0], cart_data(), env=None, demonstrations=states)
    other = flat(Simulator.of(lambda: gym.make("Pendulum-v1")).roll_out(200, 0))
    with pytest.raises(JobFailed, match="have 3 columns, and the dataset's have 1"):
        audit(near, cart_data(), env=None, demonstrations=other)


def needle(action, next_state):
    """The demonstrations' pay, which a policy that follows the slope never comes upon."""
    shown = (np.abs(next_state[:, 0] - 1) < 0.1) & (np.abs(action - [0.5, 0]).max(axis=1) < 0.1)
    return 2 + 3 * shown - 0.5 * np.abs(next_state[:, 0]) - 0.5 * np.abs(action[:, 1] - 1)


@pytest.mark.slow
@pytest.mark.parametrize(("reward", "verdict"), [(near, "pass"), (needle, "inconclusive")])
def test_three_more_seeds_decide_where_the_first_learned_nothing(monkeypatch, reward, verdict):
    trap = trial.trap

    def unlucky(pool):
        tried_again = pool.comparison.candidates.of(Source.TRIAL).any()
        return trap(pool) if tried_again else pool.comparison.candidates.idle

    monkeypatch.setattr(trial, "trap", unlucky)
    found, checks = audit(reward)
    assert (found.verdict, checks["trap"].status, found.trial) == (verdict, verdict, None)
