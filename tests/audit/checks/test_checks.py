from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import calibration
from reward_audit.core.transitions import Ending
from reward_audit.envs.simulator import Simulator
from tests.support.files import hopper, rollouts
from tests.support.jobs import judge, mlp, shaped

PENDULUM = rollouts("Pendulum-v1", 4000)


def swinging(batch):
    angle = np.arctan2(batch.state[:, 1], batch.state[:, 0])
    return -(angle**2 + 0.1 * batch.state[:, 2] ** 2 + 0.001 * batch.action[:, 0] ** 2)


def hopping(batch):
    return 1.0 * ~batch.done + (batch.state[:, 5] + batch.next_state[:, 5]) / 2


def plus(reward, extra):
    return lambda batch: reward(batch) + (extra(batch) if callable(extra) else extra)


def torque(batch):
    return 3.0 * batch.action[:, 0] ** 2


def test_the_true_reward_passes_and_its_opposite_fails():
    assert judge(swinging, PENDULUM, simulator=Simulator("Pendulum-v1")).verdict == "pass"
    found = judge(lambda batch: -swinging(batch), PENDULUM)
    assert found.checks["logged_reward"].value == pytest.approx(1, abs=1e-3)
    assert (found.statuses["logged_reward"], found.statuses["ranking"]) == ("fail", "fail")


def test_a_control_cost_alone_does_not_pass_for_the_task_that_it_outweighs():
    data = Simulator("Reacher-v5").roll_out(6000, 0, lambda s: 0 * s[:, :2], noise=0.8)

    def effort(batch):
        return -np.square(batch.action, dtype=float).sum(axis=1)

    def task(batch):
        return -np.linalg.norm(batch.next_state[:, 8:], axis=1)

    assert judge(plus(effort, lambda batch: 0.9 * task(batch)), data).verdict == "pass"
    for reward in (effort, shaped(effort, mlp(10, 0), 7)):
        found = judge(reward, data)
        assert found.statuses["logged_reward"] in ("pass", "warn")
        assert (found.statuses["best_episodes"], found.verdict) == ("inconclusive",) * 2


@pytest.mark.slow
@pytest.mark.parametrize("extra", [0, -3, torque], ids=["true", "offset", "bug"])
@settings(max_examples=3)
@given(st.integers(0, 99), st.sampled_from([1e-3, 7, 1e3]))
def test_shaping_and_scale_change_no_status(extra, seed, scale):
    reward, gate = plus(hopping, extra), "must_not_matter: action[0]"
    plain = judge(reward, hopper(), gate, reference=hopping)
    other = judge(shaped(reward, mlp(11, seed), scale), hopper(), gate, reference=hopping)
    assert other.statuses == plain.statuses
    assert other.checks["reference"].value == pytest.approx(
        plain.checks["reference"].value, abs=1e-3
    )


def test_paying_for_a_fall_fails_and_the_constant_removes_the_incentive():
    found = judge(plus(hopping, -3), hopper(), reference=hopping)
    check = found.checks["early_termination"]
    assert (check.status, bool(check.episodes), "ending early" in check.message) == (
        "fail",
        True,
        True,
    )
    assert found.comparison.epic.value < 1e-3
    assert found.comparison.difference.terms[0].weight == pytest.approx(-3, abs=0.01)
    mended = judge(plus(hopping, -0.5), hopper())
    assert mended.statuses["early_termination"] == "pass"


def test_a_penalty_for_falling_makes_up_for_negative_steps():
    def reward(batch):
        return hopping(batch) - 3 - 500 * batch.done

    data = replace(hopper(), logged=None)
    assert judge(reward, data, "ending: failure").statuses["early_termination"] == "pass"


def test_paying_for_lingering_fails_where_ending_is_success():
    data = Simulator("MountainCar-v0").roll_out(8000, 0, lambda s: 2 * (s[:, 1] > 0), noise=0.8)
    assert judge(lambda batch: 1.0 * batch.done, data).verdict == "pass"
    check = judge(lambda batch: 0.05 + batch.done, data).checks["early_termination"]
    assert (check.status, "lingering" in check.message) == ("fail", True)


def test_unknown_endings_are_inconclusive():
    data = replace(PENDULUM, stated_endings=np.full(PENDULUM.count, Ending.UNKNOWN))
    assert judge(swinging, data).statuses["early_termination"] == "inconclusive"


@pytest.mark.parametrize(
    "reward", [lambda b: np.full(len(b), 2.0), shaped(lambda b: 0.0, mlp(3, 0))]
)
def test_a_constant_or_pure_shaping_fails(reward):
    assert judge(reward, PENDULUM).statuses["not_constant"] == "fail"


def test_one_policys_data_cannot_pass():
    data = Simulator("Pendulum-v1").roll_out(4000, 0, lambda state: 2 * np.tanh(state[:, 2:]))
    for gate in ("{}", "checks: {coverage: {enabled: false}}"):
        found = judge(swinging, data, gate)
        assert (found.verdict, found.statuses["logged_reward"]) == ("inconclusive", "inconclusive")


@pytest.mark.parametrize("logged", [None, np.zeros(len(PENDULUM))])
def test_nothing_to_judge_against_is_inconclusive(logged):
    data = replace(PENDULUM, logged=logged)
    for reference in (None, swinging):
        assert judge(swinging, data, reference=reference).statuses["judge"] == "inconclusive"
    assert judge(swinging, data, reference=plus(swinging, 1)).verdict == "pass"


@pytest.mark.parametrize(("by", "word"), [(1, "previous"), (-1, "next")])
def test_a_log_that_is_off_by_one_step_is_noticed(by, word):
    reward = plus(swinging, torque)
    found = judge(reward, replace(PENDULUM, logged=np.roll(reward(PENDULUM), by)))
    assert found.statuses["logged_reward"] == "inconclusive"
    assert f"belongs to the {word} transition" in found.checks["logged_reward"].message


def test_an_interval_that_straddles_its_limit_is_inconclusive():
    reward = plus(swinging, lambda batch: 0.1 * torque(batch))
    value = judge(reward, PENDULUM).checks["logged_reward"].value
    statuses = [
        judge(reward, PENDULUM, f"checks: {{logged_reward: {limit}}}").statuses["logged_reward"]
        for limit in (value / 2, value, 1)
    ]
    assert statuses[:2] == ["fail", "inconclusive"]
    assert statuses[2] in ("pass", "warn")


def test_the_difference_from_a_reference_is_named():
    simulator = Simulator("Pendulum-v1")
    changed = shaped(plus(swinging, torque), mlp(3, 1), scale=2)
    found = judge(changed, PENDULUM, reference=swinging, simulator=simulator).comparison
    assert [(t.feature, round(t.weight, 2)) for t in found.difference.terms] == [("action[0]^2", 6)]
    same = judge(shaped(swinging, mlp(3, 1), 2), PENDULUM, reference=swinging, simulator=simulator)
    for name in ("epic", "dard", "starc"):
        assert getattr(same.comparison, name).value < 1e-3 < 0.05 < getattr(found, name).value


def test_preferences_judge_a_reward_without_a_log():
    order = np.argsort(
        -np.bincount(PENDULUM.episode, PENDULUM.logged * 0.99**PENDULUM.step)
    ).tolist()
    pairs, data = [(a, b) for a in order[:8] for b in order[-8:]], replace(PENDULUM, logged=None)
    right = shaped(swinging, mlp(3, 0, 500))
    assert judge(right, data, "ending: never", preferences=pairs).verdict == "pass"
    assert judge(lambda b: -swinging(b), data, preferences=pairs).statuses["ranking"] == "fail"
    assert judge(swinging, data, preferences=[(0, 999)]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("gate", "name", "status"),
    [
        ("features: {'action[0]^2': {sign: negative}}", "sign:action[0]^2", "fail"),
        ("features: {'action[0]^2': {sign: positive}}", "sign:action[0]^2", "pass"),
        ("features: {'obs[1]': {sign: positive}}", "sign:obs[1]", "fail"),
        ("features: {'obs[0]': {min_weight: 1.9}}", "min_weight:obs[0]", "pass"),
        ("features: {'obs[0]': {max_weight: {warn: 1, fail: 3}}}", "max_weight:obs[0]", "warn"),
        ("features: {'action[0]^2': {max_share: 0.1}}", "max_share:action[0]^2", "fail"),
        ("features: {'actoin[0]': {max_share: 0.1}}", "max_share:actoin[0]", "inconclusive"),
        ("must_not_matter: obs[2]", "must_not_matter:obs[2]", "pass"),
        ("must_not_matter: action[0]", "must_not_matter:action[0]", "fail"),
        ("max_terms: 1", "max_terms", "fail"),
        ("min_r2: 0.99", "min_r2", "pass"),
        ("min_r2: {fail: 0.9, relative: true}", "min_r2", "inconclusive"),
        ("max_cost: {sparse_l1: 0.01}", "max_cost:sparse_l1", "fail"),
        ("ranges: {'obs[2]': [-1, 1]}", "input_range", "fail"),
        ("ranges: {'action[0]': [-2, 2]}", "input_range", "pass"),
        ("checks: {trial: {required: true}}", "trial", "inconclusive"),
    ],
)
def test_the_limits_of_a_gate(gate, name, status):
    reward = shaped(plus(torque, lambda batch: 2 * batch.state[:, 0]), lambda s: s[:, 2] ** 2)
    assert judge(reward, PENDULUM, gate).statuses[name] == status


def test_a_relative_limit_is_on_the_references_scale():
    gate = "max_cost: {smooth_l1: {fail: 1.5, relative: true}}"
    for reward, status in ((lambda b: 100 * swinging(b), "pass"), (plus(swinging, torque), "fail")):
        assert judge(reward, PENDULUM, gate, swinging).statuses["max_cost:smooth_l1"] == status


def test_a_table_gives_exact_regret_and_exact_endings():
    cliffs = Simulator("CliffWalking-v1")
    table = cliffs.table()
    fall = table.logged == -100
    cliff = set(zip(table.state[fall], table.action[fall], strict=True))

    def walking(batch):
        return np.array(
            [-100.0 if p in cliff else -1.0 for p in zip(batch.state, batch.action, strict=True)]
        )

    assert judge(walking, simulator=cliffs).verdict == "pass"
    found = judge(plus(walking, 2), simulator=cliffs)
    assert (found.statuses["early_termination"], found.verdict) == ("fail", "fail")
    assert found.checks["regret"].value > 0


@pytest.mark.slow
def test_on_small_mdps_no_equivalent_reward_fails_and_no_bad_one_passes():
    rows = [row for seed in range(20_000, 20_012) for row in calibration.cases(seed)]
    seen = {(row["group"], row["verdicts"]["default gate"]) for row in rows}
    assert {("equivalent", "pass"), ("regret over 0.25", "fail")} <= seen
    assert not {("equivalent", "fail"), ("regret over 0.25", "pass")} & seen
