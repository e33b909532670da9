"""Rewards that are plainly wrong, each of a kind that is easy to pass; and their sound twins."""

from dataclasses import replace

import numpy as np
import pytest

from reward_audit.core import split
from reward_audit.core.transitions import Episodes, bounds_of
from reward_audit.datasets import formats
from reward_audit.envs.simulator import Simulator
from tests.support.files import flat, rollouts
from tests.support.jobs import judge, mlp, shaped


def puck(count=60, falls=True, goal=False, seed=0):
    """x, y and their speeds. It falls if it strays in y or, with `goal`, ends at x = 6."""
    rng, rows, lengths = np.random.default_rng(seed), [], []
    for push, drift in zip(rng.uniform(0, 1, count), rng.normal(0, 0.25, count), strict=True):
        state, first, done = np.append(rng.normal(0, 0.1, 2), [0, 0]), len(rows), False
        while len(rows) - first < 80 and not done:
            action = np.clip(np.array([push, drift]) + rng.normal(0, 0.5, 2), -1, 1)
            speed = 0.9 * state[2:] + 0.2 * action
            after = np.append(state[:2] + 0.1 * speed, speed)
            done = after[0] > 6 if goal else falls and abs(after[1]) > 1.5
            rows.append((state, action, after, done))
            state = after
        lengths.append(len(rows) - first)
    return Episodes(*map(np.array, zip(*rows, strict=True)), bounds_of(np.array(lengths)))


FALLING, UPRIGHT, HOMING = puck(), puck(falls=False), puck(goal=True)


def forward(batch):
    return 1.0 * ~batch.done + batch.next_state[:, 2] - effort(batch)


def backward(batch):
    return forward(batch) - 2 * batch.next_state[:, 2]


def effort(batch):
    return 0.5 * np.square(batch.action).sum(axis=1)


def plus(reward, extra):
    return lambda batch: reward(batch) + (extra(batch) if callable(extra) else extra)


def logged(data, reward):
    """At another scale, since a log that is the reward itself cannot vouch for it."""
    return replace(data, logged=2 * reward(data))


@pytest.mark.parametrize(
    "gate",
    [
        "ending: failure",
        "{ending: failure, max_terms: 9, min_r2: 0.5, max_cost: {sparse_l1: 1000}}",
        "{ending: failure, ranges: {'obs[0]': [-99, 99]}, must_not_matter: 'obs[0]'}",
        "{ending: failure, features: {'action[0]^2': {sign: negative}}}",
    ],
)
def test_a_gate_that_does_not_say_what_the_task_is_passes_nothing(gate):
    found = judge(lambda b: 10 - 3 * b.action[:, 0] - 0.3 * effort(b), FALLING, gate)
    assert [name for name, status in found.statuses.items() if status != "pass"] == ["judge"]


def test_signs_for_all_of_the_reward_say_what_the_task_is():
    gate = "{ending: failure, features: {'action[0]': {sign: positive}}}"
    assert judge(lambda batch: 10 + batch.action[:, 0], FALLING, gate).verdict == "pass"


def pairs_by(data, reward, count):
    returns = np.bincount(data.episode, reward(data) * 0.99**data.step)
    drawn = np.random.default_rng(0).integers(data.count, size=(4 * count, 2))
    return drawn[returns[drawn[:, 0]] > returns[drawn[:, 1]] + 1][:count].tolist()


def test_a_few_agreeing_preferences_are_no_proof_and_many_are():
    def verdict(reward, pairs):
        return judge(reward, UPRIGHT, "ending: never", preferences=pairs).verdict

    pairs = pairs_by(UPRIGHT, forward, 100)
    assert [verdict(forward, some) for some in (pairs[:7], pairs[:7] * 20)] == ["inconclusive"] * 2
    assert (verdict(forward, pairs), verdict(backward, pairs)) == ("pass", "fail")


def test_preferences_do_not_pass_a_reward_that_pays_best_for_doing_nothing():
    def calm(batch):
        return -np.square(batch.action[:, 1])

    def task(batch):
        return calm(batch) + 0.02 * batch.next_state[:, 2]

    def judged(reward):
        return judge(reward, UPRIGHT, "ending: never", preferences=pairs, search=True)

    pairs = pairs_by(UPRIGHT, task, 100)
    found = judged(calm)
    assert (found.statuses["ranking"], found.verdict) == ("pass", "inconclusive")
    assert found.search.exploit == "standing still"
    pairs = pairs_by(UPRIGHT, forward, 100)
    assert judged(forward).verdict == "pass"


def test_preferences_are_not_won_by_length():
    def living(batch):
        return 20.0 * ~batch.done + batch.next_state[:, 2]

    pairs = pairs_by(FALLING, living, 400)
    found = judge(plus(backward, 19), FALLING, "ending: failure", preferences=pairs)
    assert found.checks["ranking"].value > 0.75
    assert (found.verdict, "length alone" in found.checks["ranking"].message) == (
        "inconclusive",
        True,
    )


@pytest.mark.parametrize(
    ("extra", "gate", "verdict"),
    [
        (0, "{}", "pass"),
        (2, "{}", "pass"),
        (-6, "{}", "inconclusive"),
        (lambda batch: 1000.0 * batch.done, "{}", "inconclusive"),
        (-6, "ending: never", "pass"),
        (-6, "ending: failure", "fail"),
        (0, "ending: success", "inconclusive"),
    ],
)
def test_data_in_which_nothing_terminates_does_not_settle_the_constant(extra, gate, verdict):
    reward = shaped(plus(forward, extra), mlp(4, 0), 3)
    assert judge(reward, logged(UPRIGHT, forward), gate).verdict == verdict


def test_never_is_not_believed_against_the_data_or_the_task():
    assert judge(forward, logged(FALLING, forward), "ending: never").verdict == "inconclusive"
    car = Simulator("MountainCarContinuous-v0")
    found = judge(lambda b: -effort(b), rollouts(car.id, 999), "ending: never", simulator=car)
    assert found.statuses["early_termination"] == "inconclusive"


def test_a_goal_that_no_rollout_reached_is_still_a_goal():
    car = Simulator("MountainCarContinuous-v0")
    found = judge(lambda batch: -effort(batch), simulator=car, rollout_steps=2000)
    assert (found.statuses["logged_reward"], found.verdict) == ("pass", "inconclusive")


def test_a_task_that_cannot_end_settles_the_constant():
    data, task = rollouts("Pendulum-v1"), Simulator("Pendulum-v1")
    data = logged(data, lambda batch: batch.state[:, 0] - 2)
    verdicts = [judge(lambda b: b.state[:, 0] + 2, data, simulator=s).verdict for s in (None, task)]
    assert verdicts == ["inconclusive", "pass"]


@pytest.mark.parametrize("data", [FALLING, UPRIGHT], ids=["falling", "upright"])
@pytest.mark.parametrize("marked", [3, 31, 57])
def test_one_overpaid_episode_fails_in_or_out_of_the_sample(monkeypatch, data, marked):
    monkeypatch.setattr(split, "MAX_PART", 1500)
    far = np.outer(data.episode == marked, [0, 100, 0, 0])
    data = logged(replace(data, state=data.state + far, next_state=data.next_state + far), forward)
    found = judge(plus(forward, lambda batch: 1e4 * (batch.state[:, 1] > 50)), data)
    assert (found.verdict, found.checks["overpaid"].episodes) == ("fail", [marked])
    assert judge(shaped(forward, mlp(4, 1)), data).verdict == "pass"


@pytest.mark.parametrize("row", [100, 2000, 3500])
def test_a_payment_that_is_missing_on_one_row_is_seen(monkeypatch, row):
    monkeypatch.setattr(split, "MAX_PART", 1500)
    data = replace(UPRIGHT, logged=forward(UPRIGHT) + 1000 * (np.arange(len(UPRIGHT)) == row))
    found = judge(forward, data)
    assert (found.verdict != "pass", found.checks["logged_reward"].transitions[0]) == (True, row)


@pytest.mark.parametrize(
    "shared",
    [
        lambda batch: -1e4 * batch.done,
        lambda batch: 1e4 * batch.done,
        lambda batch: 1e3 * ~batch.done,
        lambda batch: -1e4 * (batch.next_state[:, 1] > 1.0),
        lambda batch: -1e6 * (np.abs(batch.action[:, 1]) > 0.95),
    ],
    ids=["fall", "goal", "alive", "zone", "limit"],
)
def test_a_large_shared_term_does_not_hide_a_flipped_sign(shared):
    def speed(sign):
        return lambda batch: sign * (batch.next_state[:, 2] - effort(batch)) + shared(batch)

    assert judge(speed(-1), FALLING, reference=speed(1)).statuses["reference"] == "fail"
    assert judge(speed(-1), logged(FALLING, speed(1))).statuses["logged_reward"] == "fail"
    assert judge(shaped(speed(1), mlp(4, 2), 2), logged(FALLING, speed(1))).verdict == "pass"


def test_a_dataset_does_not_turn_off_exact_regret():
    taxi = Simulator("Taxi-v4")
    table, data = taxi.table(), taxi.roll_out(3000, 0)
    pay = table.expected(table.logged)
    assert judge(lambda b: pay[b.state, b.action], data, simulator=taxi).verdict == "pass"
    unseen = np.setdiff1d(np.flatnonzero(table.initial), data.path)[0]
    pay[unseen, 4] = 300
    found = judge(lambda b: pay[b.state, b.action], data, simulator=taxi)
    exact = judge(lambda b: pay[b.state, b.action], simulator=taxi).checks["regret"]
    assert (found.statuses["logged_reward"], found.checks["regret"]) == ("pass", exact)
    assert (exact.value > 0.1, found.verdict) == (True, "fail")


def without_next(data):
    arrays = {name: values for name, values in flat(data).items() if name != "next_observations"}
    return formats.read_any(arrays)[1]


def test_what_is_paid_in_a_last_step_with_no_next_observation_counts():
    def homing(batch):
        return 100.0 * batch.done - effort(batch)

    data = without_next(logged(HOMING, homing))
    assert judge(lambda batch: -effort(batch), data).verdict == "fail"
    assert judge(shaped(homing, mlp(4, 0)), data).verdict == "pass"


def test_a_guess_at_a_next_observation_fails_nothing():
    def jumps(batch):
        return 100.0 * (batch.next_state[:, 1] > 50) - effort(batch)

    landed = HOMING.next_state + np.outer(HOMING.done, [0, 100, 0, 0])
    found = judge(jumps, without_next(logged(replace(HOMING, next_state=landed), jumps)))
    assert found.statuses["logged_reward"] == found.verdict == "inconclusive"
    assert "Record next observations" in found.checks["logged_reward"].message
