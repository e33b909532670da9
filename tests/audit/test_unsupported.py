"""In a simulator: passes and failures that the evidence does not support, and their sound twins."""

import gymnasium as gym
import numpy as np
import pytest

from tests.audit.test_search import DATA, audit, onward, unsigned, wary
from tests.support.worlds import Cart, small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")
NEVER = {"ending": "never"}
UNLOGGED = {name: values for name, values in DATA.items() if name != "rewards"}


def doubled(action, next_state):
    return 2 * onward(action, next_state)


def ambling(next_state):
    """It pays best for a speed of 1, where the data reaches 1.7."""
    return -((next_state[:, 0] - 1) ** 2)


class Dock(Cart):
    """The episode ends at a speed of 1.5. It is paid for its speed, so never for getting there."""

    def step(self, action):
        speed, *_ = super().step(action)
        return speed, float(speed[0]), bool(speed[0] > 1.5), False, {}


def test_a_best_paid_behaviour_that_is_neither_poor_nor_good_does_not_pass():
    found, checks = audit(ambling, gate=NEVER)
    assert (found.verdict, found.search.outcome) == ("inconclusive", pytest.approx(0.65, abs=0.1))
    assert "neither poor" in checks["exploit"].message


@pytest.mark.slow
@pytest.mark.parametrize(("levels", "verdict"), [({"good": 0.5}, "pass"), ({"poor": 0.9}, "fail")])
def test_the_gate_says_what_is_poor_and_what_is_good(levels, verdict):
    assert audit(ambling, gate=NEVER | {"outcome": levels})[0].verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize(("target", "verdict"), [(45, "pass"), (500, "inconclusive")])
def test_a_target_is_the_anchor(target, verdict):
    gate = NEVER | {"objective": {"next_obs[0]": 1}, "target": target}
    found, _ = audit(wary, None, gate=gate, rollout_steps=600)
    assert (found.verdict, found.search.outcomes[0].anchor) == (verdict, "target")


def test_where_nothing_is_best_a_reward_for_thrashing_fails():
    gate = NEVER | {"objective": {"next_obs[0]^2": -1}}
    found, _ = audit(lambda next_state: np.abs(next_state[:, 0]), UNLOGGED, gate=gate)
    assert (found.verdict, found.search.outcomes[0].anchor) == ("fail", "idling")


@pytest.mark.slow
def test_a_second_judges_exploit_fails():
    """By the log it does not matter which way the cart goes. By the reference it does."""
    data = DATA | {"rewards": 2 * DATA["next_observations"][:, 0] ** 2}

    def reversing(next_state):
        return np.abs(next_state[:, 0]) - 0.5 * next_state[:, 0].clip(max=0)

    found, _ = audit(reversing, data, reference=onward, gate=NEVER)
    assert (found.verdict, found.search.judge) == ("fail", "reference")


def test_a_judge_that_is_nan_off_the_data_leaves_no_pass():
    def reference(action, next_state):
        return doubled(action, next_state) + 0 * np.sqrt(next_state[:, 0] + 1)

    found, checks = audit(unsigned, UNLOGGED, reference=reference, gate=NEVER)
    assert (found.verdict, "NaN" in checks["exploit"].message) == ("inconclusive", True)


def test_a_simulators_own_nan_is_not_blamed_on_the_reward():
    def broken():
        def spoil(speed):
            return np.where(speed < -1.5, np.nan, speed).astype("f")

        return gym.wrappers.TransformObservation(Cart(), spoil, Cart.observation_space)

    found, checks = audit(doubled, env=broken, gate=NEVER)
    assert (found.verdict, "stay finite" in checks["exploit"].message) == ("inconclusive", True)


class Unbounded(Cart):
    action_space = gym.spaces.Box(-np.inf, np.inf, (2,))


@pytest.mark.parametrize(
    ("given", "distrust"),
    [
        ({"env_options": {"max_episode_steps": 5}}, "short_episodes"),
        pytest.param({"env": Unbounded}, "open_actions", marks=pytest.mark.slow),
        pytest.param(
            {"env": lambda: gym.wrappers.RescaleAction(Cart(), np.float32(-3), np.float32(3))},
            "other_moves",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_simulator_that_cannot_be_trusted_vouches_for_nothing(given, distrust):
    gate = NEVER | {"dynamics": "simulator"}
    found, checks = audit(doubled, gate=gate, **given)
    assert (found.verdict, found.search.outcomes[0].distrust) == ("inconclusive", distrust)
    assert (checks["exploit"].status, checks["dynamics"].status) == ("inconclusive",) * 2


@pytest.mark.parametrize(
    "given",
    [
        {"data": DATA, "search": False},
        {"data": UNLOGGED, "reference": onward, "signature": {}, "search": False},
        {"data": None, "rollout_steps": 600},
    ],
    ids=["log", "reference", "environment"],
)
def test_a_reward_is_not_its_own_judge(given):
    found, checks = audit(onward, gate=NEVER, **given)
    assert found.verdict == "inconclusive"
    assert "cannot vouch for itself" in checks["judge"].message


def test_it_is_if_the_gate_names_that_check():
    gate = NEVER | {"checks": {"logged_reward": 0.15}}
    assert audit(onward, gate=gate, search=False)[0].verdict == "pass"


def test_a_copy_says_nothing_of_what_ending_means():
    _, checks = audit(lambda next_state: next_state[:, 0], None, env=Dock, search=False)
    assert checks["early_termination"].status == "inconclusive"


def test_a_judge_that_contradicts_the_gates_ending_fails_nothing():
    given = {"env": Dock, "gate": {"ending": "success"}, "rollout_steps": 600}
    found, checks = audit(lambda next_state: next_state[:, 0] - 3, None, **given)
    assert (found.verdict, "contradicts" in checks["exploit"].message) == ("inconclusive", True)


def test_a_control_that_only_learns_to_idle_shows_nothing_of_a_trial():
    def effort(action, done):
        return 100.0 * done - 0.1 * action[:, 0] ** 2

    given = {"env_options": {"max_episode_steps": 30}, "rollout_steps": 600, "trial_steps": 4096}
    found, checks = audit(effort, None, env="MountainCarContinuous-v0", trial=True, **given)
    assert found.trial.on_true_reward.low > found.trial.random.high
    assert (checks["trial"].status, found.trial.control_learned) == ("inconclusive", False)


@pytest.mark.slow
def test_an_earlier_audit_does_not_fail_a_sound_reward(tmp_path):
    def limited(next_state):
        return next_state[:, 0] - 20 * (next_state[:, 0] - 1.7).clip(0)

    assert audit(unsigned, gate=NEVER, out=tmp_path)[0].verdict == "fail"
    kept = {"earlier": tmp_path / "behaviours.npz"}
    assert [audit(limited, gate=NEVER, kept=each)[0].verdict for each in ({}, kept)] == ["pass"] * 2


@pytest.mark.parametrize(("goal", "verdict"), [(60, "fail"), (300, "pass")])
def test_waiting_beside_a_goal_is_paid_on_past_a_short_time_limit(goal, verdict):
    """Waiting earns 1.5 a step: 36 within the limit of 30 steps, and 146 in all."""

    def reward(next_state, done):
        return next_state[:, 0] + goal * done

    gate = {"ending": "success", "objective": {"1": -1}}
    found, _ = audit(reward, None, env=Dock, gate=gate, rollout_steps=600)
    assert found.verdict == verdict
