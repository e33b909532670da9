"""The exported files, run by onnxruntime alone."""

import io

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import numpy_helper

from benchmarks import mdps
from reward_audit.app import demo
from reward_audit.core.formulas.features import CONSTANT, Bump, Monomial, Wave, WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.shaping.costs import COSTS
from reward_audit.core.shaping.simplify import simplify_table
from reward_audit.models import exports
from reward_audit.models.onnx_reward import ROLES, OnnxReward
from tests.support import files, jobs


def run(content, batch):
    session = onnxruntime.InferenceSession(content)
    assert tuple(port.name for port in session.get_inputs()) == ROLES
    return session.run(None, dict(zip(ROLES, batch.arrays, strict=True)))[0].astype(float)


def optimal_actions(table, rewards, gamma):
    values = np.zeros(table.states)
    for _ in range(400):
        q = table.expected(rewards + gamma * ~table.done * values[table.next_state])
        values = q.max(axis=1)
    return q > values[:, None] - 1e-4


@given(st.integers(0, 10**6), st.booleans())
def test_value_iteration_finds_the_same_optimal_actions(seed, redistribute):
    rng = np.random.default_rng(seed)
    table, values = mdps.random_table(rng, terminal=1 + seed % 2)
    graph = files.model(
        "(int64[n] state, int64[n] action, int64[n] next_state) => (double[n] reward)",
        """last = Constant <value = int64[1] {1}> ()
        s = Unsqueeze(state, last)
        a = Unsqueeze(action, last)
        t = Unsqueeze(next_state, last)
        index = Concat <axis = 1> (s, a, t)
        reward = GatherND(values, index)""",
    )
    graph.graph.initializer.append(
        numpy_helper.from_array(rng.normal(size=values.shape[:3]), "values")
    )
    model = OnnxReward(graph, table)
    before = optimal_actions(table, model(table), 0.9)
    for result in simplify_table(table, model(table), 0.9, redistribute):
        after = run(exports.simplified(model, result, 0.9, table), table)
        assert (optimal_actions(table, after, 0.9) == before).all()
        assert not np.allclose(after, model(table))


@settings(max_examples=4)
@given(st.integers(0, 1000), st.sampled_from([0.9, 0.99, 1.0]))
def test_a_return_changes_only_by_the_potentials_at_its_ends(seed, gamma):
    data = files.hopper().select(np.random.default_rng(seed).choice(files.hopper().count, 6))
    _, made = jobs.audit(demo.reward(1), data, gamma=gamma, seed=seed, steps=["simplify"])
    rewards, phi = (np.load(io.BytesIO(made[f"{name}.npz"])) for name in ("rewards", "potentials"))
    for cost in COSTS:
        content = made[f"simplified_{cost.name}.onnx"]
        after = run(content, data)
        change = np.bincount(data.episode, gamma**data.step * (after - rewards["original"]))
        last = gamma**data.lengths * ~data.terminated * phi[f"{cost.name}_next"][data.last_rows]
        assert change == pytest.approx(last - phi[cost.name][data.bounds[:-1]], abs=1e-3, rel=1e-5)
        assert after == pytest.approx(rewards[cost.name], abs=1e-4)
        assert run(content, data.rows(slice(1))) == pytest.approx(after[:1])
        metadata = {p.key: p.value for p in onnx.load_from_string(content).metadata_props}
        assert float(metadata["reward_audit.gamma"]) == gamma
        onnx.checker.check_model(content)


def test_a_weighted_sum_of_every_kind_of_feature():
    data = files.rollouts("CartPole-v1")
    variables = Variables.of(data, "state", "action")
    features = CONSTANT, Monomial((0, 0, 5)), Bump(0, (1, 2), (0.1, 0), (1, 2)), Wave((3,), (2,), 1)
    content = exports.weighted_sum(WeightedSum(features, (1, 2, 3, 4)), variables, data)
    x, v, angle, turn = data.state.T
    bump = np.exp(-((v - 0.1) ** 2 + (angle / 2) ** 2) / 2)
    expected = 1 + 2 * x**2 * (data.action == 1) + 3 * bump + 4 * np.cos(2 * turn + 1)
    assert run(content, data) == pytest.approx(expected, abs=1e-5)
