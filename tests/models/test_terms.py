"""Named terms, from functions, modules and ONNX graphs."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from reward_audit.core.errors import InputError
from reward_audit.envs.simulator import Simulator
from reward_audit.models import functions, onnx_file
from reward_audit.models.graph import Graph
from reward_audit.models.onnx_reward import declare_inputs
from reward_audit.models.opening import Submitted
from reward_audit.storage import signatures
from reward_audit_client import export
from reward_audit_client.documents import digest, read_signature
from reward_audit_client.reward_modules import as_reward_module
from tests.support.files import flat
from tests.support.worlds import Cart

DATA = Simulator.of(Cart).roll_out(90, 0)
VALUES = np.column_stack([DATA.state[:, 0], DATA.action[:, 1] ** 2, np.ones(len(DATA))])
WEIGHTS = {"speed": 2.0, "torque": -0.1, "alive": 0.5}


def as_function(state, action):
    return {"speed": state[:, 0], "torque": action[:, 1:] ** 2, "alive": 1}


class Module(torch.nn.Module):
    def forward(self, obs, action, previous_action):
        rate = (action - previous_action).square().sum(1)
        return {"speed": obs[:, 0], "action": -rate, "alive": 1.0}


def as_onnx(columns=False, rows="n"):
    graph = Graph()
    state, action = (graph.input(n, np.float64, [rows, k]) for n, k in (("obs", 1), ("act", 2)))
    torque = graph.op("Pow", graph.columns(action, [1]), 2.0)
    if columns:
        matrix = graph.op("Concat", state, torque, graph.op("Pow", state, 0.0), axis=1)
        graph.output(matrix, "y", np.float32, [rows, 3])
    else:
        graph.output(graph.constant(1.0), "alive", np.float32, [])
        graph.output(torque, "torque", np.float32, [rows, 1])
        graph.output(action, "debug", np.float32, [rows, 2])
        graph.output(graph.columns(state, 0), "speed", np.float64, [rows])
    return graph.model()


def opened(model, **signature):
    return Submitted(model, read_signature(signature) if signature else None).open(
        DATA, None, "cpu"
    )


def with_weights(model, weights):
    graph = Graph()
    reward = model.graph.emit(graph, declare_inputs(graph, DATA), weights)
    graph.output(reward, "reward", np.float64, ["n"])
    return opened(graph.model()).reward(DATA)


@pytest.mark.parametrize(
    "source", [as_function, as_onnx(), as_onnx(columns=True), as_onnx(rows=4), as_onnx(True, 1)]
)
def test_a_reward_is_the_weighted_sum_of_its_terms(source):
    model = opened(source, terms=WEIGHTS)
    assert model.terms.names == tuple(WEIGHTS)
    assert model.terms.values(DATA) == pytest.approx(VALUES, abs=1e-6)
    assert model.reward(DATA) == pytest.approx(VALUES @ [2, -0.1, 0.5], abs=1e-6)
    other = np.array([0.0, 3.0, -1.0])
    assert replace(model.terms, weights=other)(DATA) == pytest.approx(VALUES @ other, abs=1e-6)
    if model.graph:
        assert with_weights(model, other) == pytest.approx(VALUES @ other, abs=1e-6)


@pytest.mark.slow
def test_an_export_keeps_its_terms(tmp_path):
    graph = onnx_file.load(export.to_onnx(Module(), tmp_path / "m.onnx", flat(DATA)))
    values = VALUES.copy()
    values[:, 1] = -np.square(DATA.action - DATA.previous_action).sum(axis=1)
    in_memory = functions.of_module(as_reward_module(Module()))
    for model in (opened(in_memory), opened(graph)):
        assert model.terms.names == ("speed", "action", "alive")
        assert model.terms.paid(DATA) == pytest.approx(values, abs=1e-5)
        assert model.reward(DATA) == pytest.approx(values.sum(axis=1), abs=1e-5)
    expected = pytest.approx(values @ [1, 2, 3], abs=1e-5)
    assert with_weights(opened(graph), [1, 2, 3]) == expected
    assert opened(graph, terms={"alive": 3, "speed": 1, "action": 2}).reward(DATA) == expected
    negated = opened(graph, transform="negate")
    assert (negated.terms, negated.reward(DATA)) == (None, pytest.approx(-values.sum(1), abs=1e-5))


def test_outputs_that_are_not_paid_are_named():
    assert "['debug'] are not among" in opened(as_onnx(), terms=WEIGHTS).notes[0]


@pytest.mark.parametrize(
    ("source", "signature", "words"),
    [
        (as_onnx(), {}, "give each a weight under `terms`"),
        (as_onnx(columns=True), {}, "name them under `terms`"),
        (as_onnx(), {"terms": {"sped": 1}}, "Did you mean `speed`"),
        (as_onnx(), {"terms": {"speed": 1, "debug": 1}}, "`debug` has 2 numbers"),
        (as_onnx(), {"terms": {"speed": "nan"}}, "must be finite"),
        (as_onnx(), {"terms": WEIGHTS, "transform": "amp"}, "no place for `transform`"),
        (as_onnx(columns=True), {"terms": {"a": 1, "b": 1}}, "2 `terms`, and .* has 3"),
        (as_function, {"terms": {"speed": 1, "alive": 1}}, r"no weight for the model's \['torque"),
        (lambda state: {}, {}, "this one has 0"),
        (lambda state: {len(state): 1.0}, {}, "Return every term each time"),
        (lambda action: {"torque": action**2}, {}, "`torque` is float32 of shape"),
    ],
)
def test_what_is_wrong_with_terms_is_named(source, signature, words):
    with pytest.raises(InputError, match=words):
        opened(source, **signature).reward(DATA)


def test_the_order_of_terms_is_hashed_and_older_signatures_keep_their_hash():
    one, other = (signatures.to_hash({"terms": t}) for t in ({"a": 1, "b": 2}, {"b": 2, "a": 1}))
    assert digest(one) != digest(other)
    assert signatures.to_hash({"reduce": "min"}) == {"reduce": "min"}
