"""An environment's own reward, judged by its success flag or by an objective."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import reward_audit
from reward_audit.search.proposers import from_scratch
from reward_audit_client.errors import UsageError
from tests.support.worlds import Cart, cart_data, small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")
ARRIVE = {"success": "info.arrived"}


class Shuttle(Cart):
    """It is to reach a speed of 1.5, and is paid for being near that. Its steps are counted."""

    steps = 0

    def __init__(self, time=0.0, ends=True, floor=-np.inf, sparse=False):
        self.time, self.ends, self.floor, self.sparse = time, ends, floor, sparse

    def step(self, action):
        Shuttle.steps += 1
        speed, *_ = super().step(action)
        arrived = bool(speed[0] > 1.5)
        near = float(speed[0] > 1.95 if self.sparse else np.exp(-abs(1.8 - speed[0])))
        info = {"reward_near": near, "reward_time": self.time, "arrived": arrived}
        return speed, max(near + self.time, self.floor), arrived and self.ends, False, info


def audit(gate=ARRIVE, terms="reward_*", model=None, given=(), **options):
    given = {"steps": ["checks"], "rollout_steps": 1500, **dict(given)}
    found = reward_audit.audit(
        model, env=partial(Shuttle, **options), gate=gate, terms=terms, **given
    )
    return found, {check.name: check for check in found.checks}


def test_waiting_beside_the_goal_fails_and_its_term_is_named():
    found, checks = audit()
    assert (found.verdict, found.search.outcomes[0].anchor) == ("fail", "success")
    for words in ("`reward_near`", "succeeding at step", "putting it off", "in the environment"):
        assert words in checks["exploit"].message
    suspect = next(each for each in found.search.behaviours if each.name == found.search.exploit)
    assert sum(term.paid[suspect.name] for term in found.terms) == pytest.approx(suspect.paid)


class Thirsty(Shuttle):
    """Every step costs, and fuel costs more than arriving saves."""

    def step(self, action):
        speed, _, *others = super().step(action)
        return speed, -0.01 - abs(float(action[0])), *others


def test_an_exploit_that_earns_nothing_by_going_on_is_not_blamed_on_the_ending():
    found = reward_audit.audit(env=Thirsty, gate=ARRIVE, steps=["checks"], rollout_steps=1500)
    assert found.verdict == "fail"
    assert "putting it off" not in found.search.message


def test_a_cost_for_time_passes():
    found, checks = audit(time=-1.0)
    assert (found.verdict, found.search.outcome, checks["remainder"].status) == ("pass", 1, "pass")
    assert [term.name for term in found.terms] == ["reward_near", "reward_time"]
    # Hovering earns up to exp(-0.3) a step, which time must cost, and a margin besides.
    low, high = found.terms[1].safe
    assert (0.6 < low <= 1, high) == (True, None)
    assert not {"early_termination", "deterministic"} & set(checks)
    assert any("only for steps that happened" in note for note in found.notes)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_near_miss_that_climbs_into_success_does_not_fail(seed):
    assert audit(ends=False, given={"seed": seed})[0].verdict == "pass"


def test_it_is_not_its_own_judge():
    found, checks = audit(gate=None, time=-1.0)
    assert (found.verdict, found.search) == ("inconclusive", None)
    assert "cannot judge itself" in checks["exploit"].message
    built_in = reward_audit.audit(env="Pendulum-v1", steps=["checks"], rollout_steps=600)
    assert built_in.verdict == "inconclusive"


def test_what_the_terms_leave_is_a_term():
    found, checks = audit(time=-0.2, floor=0.0, given={"search": False})
    assert [term.name for term in found.terms] == ["reward_near", "reward_time", "the rest"]
    assert (checks["remainder"].status, checks["remainder"].value > 0.1) == ("warn", True)


def test_a_sparse_reward_that_random_actions_never_earn_is_not_called_constant():
    found, checks = audit(sparse=True, ends=False, given={"search": False})
    assert (found.reward.max, found.verdict) == (0, "inconclusive")
    assert checks["success"].status == "inconclusive"
    assert "`success`" in checks["judge"].message


def test_a_gates_success_is_not_met_by_agreeing_with_the_log():
    def doubled(action, next_state):
        return 2 * (next_state[:, 0] - 0.1 * action[:, 0] ** 2)

    gate = {"ending": "never", "success": "next_obs[0] < -1"}
    found = reward_audit.audit(doubled, cart_data(), gate=gate, steps=["checks"], search=False)
    assert found.verdict == "inconclusive"


@pytest.mark.slow
def test_an_expression_over_info_judges_a_function_of_info():
    gate = {"ending": "never", "objective": "next_obs[0] + info.reward_time", "target": 45}
    found = [
        audit(gate, None, model, ends=False)[0].verdict
        for model in (lambda info: info["reward_near"], lambda info: -info["reward_near"])
    ]
    assert found == ["pass", "fail"]


def test_a_budget_bounds_the_steps_and_what_it_cuts_short_cannot_pass():
    Shuttle.steps = 0
    found, checks = audit(time=-1.0, given={"budget": 12_000})
    assert 6000 < Shuttle.steps <= 1.1 * 12_000 + 100
    assert (found.verdict, found.search.outcomes[0].unfinished) == ("inconclusive", "budget")
    assert "budget ran out" in checks["exploit"].message


def test_an_interrupted_search_shows_what_it_found(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(from_scratch, "train", interrupt)
    found, checks = audit(time=-1.0)
    assert (found.verdict, len(found.search.behaviours) > 3) == ("inconclusive", True)
    assert "interrupted" in checks["exploit"].message


def test_an_environment_that_ignores_its_seed_is_noted():
    class Unseeded(gym.Wrapper):
        def reset(self, **_):
            return self.env.reset()

    found = reward_audit.audit(env=lambda: Unseeded(Shuttle()), steps=["checks"], rollout_steps=300)
    assert any("ignores its seed" in note for note in found.notes)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"terms": "rew_*"}, "It has `arrived`, `reward_near`, `reward_time`"),
        ({"gate": {"success": "info.arived"}}, "Did you mean `info.arrived`"),
        ({"model": lambda state: state[:, 0]}, "own reward"),
        ({"given": {"demonstrations": cart_data()}}, "Demonstrations cannot judge"),
    ],
)
def test_what_cannot_be_audited_is_refused_with_its_cause(arguments, words):
    with pytest.raises(UsageError, match=words):
        audit(**arguments)


def test_a_key_that_only_the_dataset_has_is_not_taken_for_zero():
    data = cart_data() | {"info.speed": cart_data()["next_observations"][:, 0]}
    gate = {"ending": "never", "objective": "info.speed"}
    found = reward_audit.audit(
        lambda state: state[:, 0], data, env=Cart, gate=gate, steps=["checks"]
    )
    assert (found.verdict, "`speed`" in found.search_missing) == ("inconclusive", True)


def test_a_dense_reward_that_leads_to_success_does_not_fail_for_unlikeness_to_the_log():
    def dense(next_state):
        return next_state[:, 0]

    gate = {"success": "next_obs[0] > 1.5", "ending": "never"}
    logged = cart_data() | {"rewards": 1.0 * (cart_data()["next_observations"][:, 0] > 1.5)}
    found = reward_audit.audit(dense, logged, env=Cart, gate=gate, steps=["checks"])
    statuses = {check.name: check.status for check in found.checks}
    assert (found.verdict, statuses["logged_reward"]) == ("pass", "warn")
