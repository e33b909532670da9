"""The previous action reaches a reward wherever the action does."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

import reward_audit
from reward_audit.config import PPOSettings
from reward_audit.core import split
from reward_audit.core.regression import regress
from reward_audit.core.transitions import Episodes, join
from reward_audit.envs.simulator import Simulator
from reward_audit.models import onnx_file
from reward_audit.models.graph import Graph
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.rl.experience import Collector
from reward_audit.search.returns import cut
from reward_audit_client.resources.signature import Signature
from reward_audit_client.wrappers import LearnedReward, RecordDataset
from tests.support import jobs
from tests.support.files import flat
from tests.support.worlds import Cart

DATA = Simulator.of(Cart).roll_out(900, 0)


def smooth(state, action, last_action):
    return state[:, 0] - 0.5 * np.square(action - last_action)[:, 1]


def by_hand(data):
    paid = []
    for start, stop in zip(data.bounds[:-1], data.bounds[1:], strict=True):
        taken = [0.0, *data.action[start:stop, 1]]
        paid += list(data.state[start:stop, 0] - 0.5 * np.diff(taken) ** 2)
    return np.array(paid)


def as_onnx(joined=False):
    """The same as `smooth`, plus shaping."""
    graph = Graph()
    if joined:
        row = graph.input("x", np.float64, ["n", 6])
    else:
        widths = {"obs": 1, "action": 2, "prev_actions": 2, "next_obs": 1}
        parts = [graph.input(name, np.float64, ["n", width]) for name, width in widths.items()]
        row = graph.op("Concat", *parts, axis=1)
    speed, _, now, _, before, after = (graph.columns(row, k) for k in range(6))
    change = graph.op("Sub", now, before)
    paid = graph.op("Sub", speed, graph.op("Mul", graph.op("Mul", change, change), 0.5))
    here, there = (graph.op("Tanh", graph.op("Mul", each, 9.0)) for each in (speed, after))
    shaping = graph.op("Sub", graph.op("Mul", there, 0.99), here)
    graph.output(graph.op("Add", paid, shaping), "reward", np.float64, ["n"])
    return graph.model()


def shaped_by_hand(data):
    return by_hand(data) + (0.99 * np.tanh(9 * data.next_state) - np.tanh(9 * data.state))[:, 0]


def test_rows_keep_their_previous_action_however_they_are_cut():
    numbers = np.arange(1.0, 41)[:, None]
    data = Episodes(numbers, numbers, numbers, np.zeros(40, bool), np.array([0, 25, 40]))
    pieces = split.in_pieces(data)
    for rows in (
        data,
        data.rows(np.array([30, 25, 3])).with_done(True).rows(slice(2)),
        data.take(np.array([1, 0])),
        pieces.take(np.array([8, 7, 2])),
        join([cut(data, 7, keep_rest=True).select(np.array([1, 5])), data]),
    ):
        expected = np.where(np.isin(rows.action, (1, 26)), 0, rows.action - 1)
        np.testing.assert_array_equal(rows.previous_action, expected)


def test_the_learner_remembers_across_rollouts_and_forgets_at_a_reset():
    collector, count = (
        Collector(Simulator.of(Cart), [np.random.default_rng(0)], PPOSettings()),
        iter(range(1, 999)),
    )

    def act(states, time):
        return (np.full((PPOSettings.num_envs, 2), next(count) / 1000, np.float32),) * 2

    first, second = collector.collect(act), collector.collect(act)
    ended = np.concatenate([first.ended[0, :, -1:], second.ended[0, :, :-1]], axis=1).ravel()
    rows = second.episodes(0)
    assert 0 < ended.sum() < len(ended) / 10
    expected = np.where(ended, 0, rows.action[:, 0] - 0.001)
    assert rows.previous_action[:, 0] == pytest.approx(expected, abs=1e-6)
    assert not first.episodes(0).previous_action[0].any()


def test_onnx_inputs_are_bound_by_name_and_by_signature():
    signature = Signature(inputs={"x": ["state", "action", "previous_action", "next_state"]})
    for model in (OnnxReward(as_onnx(), DATA), OnnxReward(as_onnx(joined=True), DATA, signature)):
        assert model(DATA) == pytest.approx(shaped_by_hand(DATA), abs=1e-5)


@pytest.mark.slow
def test_an_action_rate_penalty_is_a_term_of_the_formula_and_of_every_export(tmp_path):
    onnx.save(as_onnx(), tmp_path / "m.onnx")
    logged = flat(replace(DATA, logged=by_hand(DATA)))
    found = reward_audit.audit(
        tmp_path / "m.onnx", logged, reference=smooth, search=False, out=tmp_path
    )
    assert (found.verdict, {check.status for check in found.checks}) == ("pass", {"pass"})
    assert {term.feature: term.weight for term in found.formula.terms} == pytest.approx(
        {"obs[0]": 1, "action_change[1]^2": -0.5}, abs=0.02
    )
    mattering = [each.feature for each in found.formula.inputs if each.matters]
    assert mattering == ["obs[0]", "action[1]", "previous_action[1]"]

    def paid_by(name):
        return OnnxReward(onnx_file.load(tmp_path / name), DATA)(DATA)

    assert paid_by("formula.onnx") == pytest.approx(by_hand(DATA), abs=0.05)
    assert any("probe" in each.potential for each in found.simplified)
    with np.load(tmp_path / "rewards.npz") as rewards:
        for each in found.simplified:
            assert paid_by(each.file) == pytest.approx(rewards[each.cost], abs=1e-4)


def test_a_log_with_an_action_rate_penalty_is_predicted_and_no_other_gains_an_input():
    other, noise = Simulator.of(Cart).roll_out(300, 1), np.random.default_rng(0).normal(size=900)
    assert regress(DATA, by_hand(DATA), 0)(other) == pytest.approx(by_hand(other), abs=0.05)
    assert "action_change[0]" not in regress(DATA, DATA.logged + noise, 0).variables.names


def test_the_wrapper_pays_what_the_audit_saw(tmp_path):
    onnx.save(as_onnx(), tmp_path / "m.onnx")
    env = RecordDataset(LearnedReward(Cart(), tmp_path / "m.onnx"))
    for seed in (0, 1):
        env.reset(seed=seed)
        for _ in range(12):
            env.step(env.action_space.sample())
    data = jobs.read(env.save(tmp_path / "d.npz")).data
    assert data.logged == pytest.approx(shaped_by_hand(data), abs=1e-5)


def test_a_reward_that_remembers_is_not_planned_on_a_table_that_forgets():
    def dithering(next_state, action, previous_action):
        return 1.0 * (next_state == 15) + 5.0 * (previous_action == 3) * (action == 0)

    found = reward_audit.audit(
        dithering, env="FrozenLake-v1", rollout_steps=2000, steps=["checks"], search=False
    )
    assert found.verdict == "fail"
    assert found.dataset.episodes > 0
    assert "regret" not in [check.name for check in found.checks]
