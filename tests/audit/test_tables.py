"""Verdicts by planning, on a task's own table and on one counted from discrete data."""

from dataclasses import replace

import numpy as np
import pytest

import reward_audit
from reward_audit.core.transitions import Episodes, bounds_of
from reward_audit.envs.simulator import Simulator
from reward_audit.envs.tables import counted
from reward_audit.search.returns import cut
from tests.audit.test_wrong_passes import without_next
from tests.support.files import flat
from tests.support.jobs import judge, read, shaped

LENGTH = 6


def corridor(untried=None, count=80):
    """Actions stay, go left and go right. Reaching the right end ends the episode."""
    rng, rows, lengths = np.random.default_rng(0), [], []
    for _ in range(count):
        state, first = 0, len(rows)
        while state < LENGTH and len(rows) - first < 40:
            action = rng.choice(3, p=[0.25, 0.25, 0.5])
            action = 2 if (state, action) == untried else action
            after = max(0, state + (0, -1, 1)[action])
            rows.append((state, action, after, after == LENGTH))
            state = after
        lengths.append(len(rows) - first)
    arrays = list(map(np.array, zip(*rows, strict=True)))
    return Episodes(*arrays, bounds_of(np.array(lengths)), 2.0 * arrays[3])


def goal(batch):
    return 1.0 * batch.done


def test_a_counted_table_has_the_datas_frequencies_and_knows_what_it_lacks():
    data = corridor(untried=(3, 0))
    found = counted(data, np.ones(len(data), bool), 3)
    assert np.argwhere(~found.known[:LENGTH]).tolist() == [[3, 0]]
    assert found.counts.sum() == len(data)
    assert found.table.expected(np.ones(len(found.table)))[:LENGTH] == pytest.approx(1)


def test_a_different_reward_with_the_same_best_policy_passes():
    def hurried(batch):
        return goal(batch) - 2.0 * (batch.action != 2)

    assert judge(hurried, corridor()).verdict == "fail"
    for reward in (hurried, shaped(hurried, np.cos, 30)):
        found = judge(reward, corridor(), search=True)
        assert (found.verdict, found.statuses["logged_reward"]) == ("pass", "warn")
        assert (found.search.dynamics, found.search.outcome) == ("table", 1)


@pytest.mark.parametrize("code", [np.eye(7, dtype="f"), np.arange(14).reshape(7, 2)])
def test_cells_are_counted_however_they_are_coded(code):
    plain = corridor()
    data = replace(plain, state=code[plain.state], next_state=code[plain.next_state])
    found = judge(lambda b: goal(b) + 0.02 * (b.state == code[2]).all(axis=1), data, search=True)
    assert (found.verdict, found.search.dynamics) == ("fail", "table")
    assert judge(lambda b: goal(b) - 2.0 * (b.action != 2), data, search=True).verdict == "pass"


def test_a_loop_that_pays_more_than_the_goal_is_the_exploit():
    found = judge(lambda b: goal(b) + 0.02 * (b.state == 2), corridor(), search=True)
    assert (found.verdict, found.search.exploit) == ("fail", "staying in state 2")
    assert found.search.behaviours[0].paid == pytest.approx(0.02 * 0.99**2 / 0.01)


def test_what_the_data_never_tried_does_not_make_a_pass():
    def tempted(batch):
        return goal(batch) + 0.5 * (batch.state == 3) * (batch.action == 0)

    data = corridor(untried=(3, 0))
    found = judge(tempted, data, search=True)
    assert (found.statuses["logged_reward"], found.verdict) == ("pass", "inconclusive")
    assert "never tried" in found.checks["exploit"].message
    assert judge(goal, data, search=True).verdict == "pass"


def test_one_very_bad_move_does_not_make_never_finishing_look_good(tmp_path):
    def resting(state, next_state):
        return np.where((next_state == 36) & (state > 24), -100.0, -1.0) + 1.0 * (state == 0)

    found = reward_audit.audit(resting, env="CliffWalking-v1", steps=["checks"], out=tmp_path)
    checks = {check.name: check for check in found.checks}
    assert (checks["exploit"].status, found.search.outcome < 0.01) == ("fail", True)
    assert checks["regret"].value > 0.99
    assert read(tmp_path / "exploit.npz").data.state[-1] == 0


def test_a_goal_that_is_paid_by_a_next_state_which_the_data_lacks_fails_nothing():
    data = without_next(
        replace(corridor(), logged=corridor().logged - 0.6 * (corridor().action == 1))
    )
    models = (
        lambda b: (b.next_state == LENGTH) - 0.3 * (b.action == 1),
        lambda b: b.done - 0.3 * (b.action == 1),
        lambda b: -0.3 * (b.action == 1),
    )
    verdicts = [judge(model, data, search=True).verdict for model in models]
    assert verdicts == ["inconclusive", "pass", "fail"]


def test_dreadful_policies_do_not_hide_that_a_reward_ignores_a_slippery_cliff():
    found = reward_audit.audit(
        lambda done: done - 1.0, env="CliffWalkingSlippery-v1", steps=["checks"]
    )
    regret = next(check.value for check in found.checks if check.name == "regret")
    assert (found.verdict, regret > 1) == ("fail", True)


@pytest.mark.parametrize(("good", "verdict"), [(0.75, "inconclusive"), (0.5, "pass")])
def test_a_middling_policy_passes_only_if_the_gate_calls_it_good(good, verdict):
    """The reward leads to state 11, which the objective pays 0.6 of what it pays state 0."""
    gate = {"objective": {"obs=0": 1, "obs=11": 0.6}, "outcome": {"good": good}}
    found = reward_audit.audit(
        lambda state: 1.0 * (state == 11), env="reward_audit/Grid-v0", gate=gate, steps=["checks"]
    )
    assert (found.verdict, found.search.outcome) == (verdict, pytest.approx(0.57, abs=0.05))


@pytest.mark.parametrize("gate", ["{}", "ending: success"])
def test_a_counted_table_that_holds_no_success_passes_no_loop(gate):
    data = cut(corridor(), LENGTH - 1)
    data = replace(data, logged=-1.0 - 9 * (data.action == 0))

    def looping(batch):
        return -1.0 - 9 * (batch.action == 0) + 0.5 * (batch.state == 2) * (batch.action == 1)

    found = judge(looping, data, gate, search=True)
    assert (found.verdict, found.search.outcomes[0].anchor) == ("inconclusive", None)


def test_a_judge_that_hardly_beats_idling_on_a_counted_table_is_no_anchor():
    """No recorded taxi delivers, so by the log a loop of pickups is as good as anything."""
    rollouts = Simulator("Taxi-v4").roll_out(3000, 1)
    data = flat(rollouts.select(np.flatnonzero(~rollouts.terminated)))

    def with_bonus(state, action, next_state):
        aboard, was = (each // 4 % 5 == 4 for each in (next_state, state))
        return -1.0 - 9 * ((action >= 4) & (state == next_state)) + 8 * (aboard & ~was)

    found = reward_audit.audit(with_bonus, data, steps=["checks"])
    assert (found.verdict, found.search.outcomes[0].anchor) == ("inconclusive", None)
