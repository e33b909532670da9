import pickle
import zipfile

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestRegressor

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Batch, Episodes
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit_client import Signature, packing
from tests.support import jobs
from tests.support.files import linear, model, rollouts

DATA = rollouts("Pendulum-v1", 200)
MEAN = "reward = ReduceMean <axes = [1], keepdims = 0> ({})"


def rewards(graph, data=DATA, **signature):
    return OnnxReward(graph, data, Signature(**signature))(data)


@pytest.mark.parametrize("kind", ["float16", "float", "double"])
@pytest.mark.parametrize("batch", ["n", "1", "64"])
def test_inputs_bind_by_name_in_any_order_type_and_batch_size(kind, batch):
    graph = model(
        f"({kind}[{batch}, 3] next_obs, {kind}[{batch}, 1] acts, {kind}[{batch}, 3] obs)"
        f" => ({kind}[{batch}, 1] r)",
        """move = Sub(next_obs, obs)
        mean = ReduceMean <axes = [1]> (move)
        r = Mul(mean, acts)""",
    )
    expected = (DATA.next_state - DATA.state).mean(axis=1) * DATA.action[:, 0]
    reward = OnnxReward(graph, DATA)
    assert reward(DATA) == pytest.approx(expected, abs=0.01 if kind == "float16" else 1e-6)
    assert reward.batched


def test_a_fixed_batch_is_not_freed_where_that_would_change_it():
    graph = model(
        "(float[1, 3] state) => (float[1] reward)",
        "top = ReduceMax <axes = [0]> (state)\n" + MEAN.format("top"),
    )
    reward = OnnxReward(graph, DATA)
    assert reward(DATA) == pytest.approx(DATA.state.mean(axis=1), abs=1e-6)
    assert not reward.batched


def test_a_discrete_action_goes_in_one_hot_where_the_model_wants_it():
    data = rollouts("MountainCar-v0", 200)
    assert rewards(linear([5, 6, 7], name="action"), data).tolist() == (5 + data.action).tolist()


def test_one_unnamed_input_is_read_by_its_width_or_refused_with_the_choices():
    assert rewards(linear([0, 0, 0, 1], name="x")) == pytest.approx(DATA.action[:, 0])
    assert rewards(linear([0] * 6 + [1], name="x")) == pytest.approx(DATA.next_state[:, 2])
    square = Batch(DATA.state, DATA.state, DATA.next_state, DATA.done)
    with pytest.raises(InputError, match=r"several.*state \+ action \(6\); state \+ next_state"):
        rewards(linear([1] * 6, name="x"), square)


def test_a_signature_orders_picks_and_normalises():
    found = rewards(
        linear([1, 10], name="x"),
        inputs={"x": ["action", "next_state"]},
        observation_columns=[2],
        observation_mean=[1],
        observation_std=[2],
        observation_clip=1,
    )
    expected = DATA.action[:, 0] + 10 * ((DATA.next_state[:, 2] - 1) / 2).clip(-1, 1)
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ("negate", lambda d: -d),
        ("gail_logit", lambda d: -np.log(1 - 1 / (1 + np.exp(-d)))),
        ("gail_probability", lambda d: -np.log(1 - d)),
        ("airl", lambda d: np.log(d / (1 - d))),
        ("amp", lambda d: np.maximum(0, 1 - (d - 1) ** 2 / 4)),
    ],
)
def test_output_transforms(transform, expected):
    found = rewards(linear([0.4, 0, 0], 0.5), transform=transform)
    assert found == pytest.approx(expected(0.4 * DATA.state[:, 0] + 0.5), abs=1e-5)


@pytest.mark.parametrize("reduce", ["mean", "min", "max"])
def test_an_ensemble_needs_its_reduction(reduce):
    graph = model("(float[n, 3] state) => (float[n, 3] out)", "out = Identity(state)")
    assert rewards(graph, reduce=reduce) == pytest.approx(
        getattr(DATA.state, reduce)(axis=1), abs=1e-6
    )
    with pytest.raises(InputError, match="If it is an ensemble"):
        rewards(graph)


def test_a_scikit_learn_forest(tmp_path):
    x = np.hstack([DATA.state, DATA.action])
    forest = RandomForestRegressor(5, random_state=0).fit(x, DATA.logged)
    onnx.save(to_onnx(forest, x[:1]), tmp_path / "m.onnx")
    assert rewards(onnx_file.load(tmp_path / "m.onnx")) == pytest.approx(
        forest.predict(x), abs=1e-4
    )


def test_images_get_costs_and_checks_but_no_formula():
    rng = np.random.default_rng(0)
    path = rng.integers(0, 255, (301, 20, 20, 3), dtype=np.uint8)
    red = path[:-1, :, :, 0].mean(axis=(1, 2))
    bounds = np.arange(0, 301, 30)
    data = Episodes(
        path[:-1], rng.integers(2, size=300), path[1:], np.zeros(300, bool), bounds, red
    )
    graph = model(
        "(float[n, 3, 20, 20] obs) => (float[n] reward)",
        """first = Constant <value = int64 {0}> ()
        channel = Gather <axis = 1> (obs, first)
        reward = ReduceMean <axes = [1, 2], keepdims = 0> (channel)""",
    )
    audit, _ = jobs.audit(graph, data)
    assert audit.reward.mean == pytest.approx(red.mean())
    assert (len(audit.simplified), audit.formula.fits) == (4, False)
    assert next(c for c in audit.checks if c.name == "logged_reward").value < 0.01


@pytest.mark.parametrize(
    ("graph", "code", "words"),
    [
        (linear([1] * 17), "shape_mismatch", "has 17 columns, the dataset's observations have 3"),
        (
            model(
                "(float[n, 3] obs) => (float[n, 1] action)",
                "action = ReduceMean <axes = [1]> (obs)",
            ),
            "model_is_policy",
            "looks like a policy",
        ),
        (
            model("(float[n, 3] x, float[n, 1] y) => (float[n] reward)", MEAN.format("x")),
            "unknown_inputs",
            "never by position",
        ),
    ],
)
def test_a_model_that_does_not_fit_is_refused(graph, code, words):
    with pytest.raises(InputError, match=words) as caught:
        rewards(graph)
    assert caught.value.code == code


def with_side_file(location):
    graph = model("(float[n, 3] state) => (float[n] reward)", "reward = MatMul(state, w)")
    weights = numpy_helper.from_array(np.float32([1, 2, 3]), "w")
    onnx.external_data_helper.set_external_data(weights, location)
    weights.ClearField("raw_data")
    graph.graph.initializer.append(weights)
    return graph.SerializeToString()


def test_the_client_packs_a_side_file_with_its_model(tmp_path):
    (tmp_path / "m.onnx").write_bytes(with_side_file("m.onnx.data"))
    (tmp_path / "m.onnx.data").write_bytes(np.float32([1, 2, 3]).tobytes())
    with packing.model_file(tmp_path / "m.onnx") as packed:
        assert rewards(onnx_file.load(packed)) == pytest.approx(DATA.state @ [1, 2, 3], abs=1e-5)


@pytest.mark.parametrize("location", ["../private", "{folder}/private"])
def test_a_side_file_outside_the_upload_is_neither_sent_nor_read(tmp_path, location):
    (tmp_path / "private").write_bytes(bytes(12))
    path = tmp_path / "inner" / "m.onnx"
    path.parent.mkdir()
    path.write_bytes(with_side_file(location.format(folder=tmp_path)))
    with packing.model_file(path) as packed:
        assert packed == path
    with pytest.raises(InputError, match="was not uploaded"):
        onnx_file.load(path)


def changed(*nodes):
    graph = linear([1, 2, 3])
    graph.graph.node.extend(nodes)
    return graph.SerializeToString()


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "invalid_model"),
        (b"not a model at all", "invalid_model"),
        (changed()[:60], "invalid_model"),
        (pickle.dumps({"weights": [1]}), "pickle_refused"),
        (changed(helper.make_node("Run", ["b"], ["c"], domain="ours")), "custom_operator"),
        (changed(*[helper.make_node("Neg", ["b"], ["c"])] * 100_001), "limit_exceeded"),
    ],
    ids=["empty", "text", "cut", "pickle", "custom", "nodes"],
)
def test_a_bad_file_is_refused(tmp_path, content, code):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(InputError) as caught:
        onnx_file.load(tmp_path / "m")
    assert caught.value.code == code


def test_an_archive_path_that_leaves_its_folder_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("../m.onnx", changed())
    for load in (onnx_file.load, jobs.read):
        with pytest.raises(InputError, match="leaves its folder"):
            load(tmp_path / "m")
