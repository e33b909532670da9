import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Batch
from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit_client import Signature
from tests.models.test_models import DATA, rewards
from tests.support.files import linear, model

X = DATA.state.astype(np.float32)
UP = X[:, 0] > np.median(X[:, 0])


def exported(fitted, zipmap, folder):
    onnx.save(to_onnx(fitted, X[:1], options={"zipmap": zipmap}), folder / "m.onnx")
    return onnx_file.load(folder / "m.onnx")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        RandomForestClassifier(5, random_state=0),
        MLPClassifier(4, max_iter=20),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_classifier_pays_its_probability(tmp_path, classifier, zipmap):
    graph = exported(classifier.fit(X, UP), zipmap, tmp_path)
    assert rewards(graph) == pytest.approx(classifier.predict_proba(X)[:, 1], abs=1e-5)
    with pytest.raises(InputError, match="is a classifier's label"):
        rewards(graph, output=graph.graph.output[0].name)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("classes", [np.where(UP, "ok", "violation"), UP + (X[:, 1] > 0) * 1])
def test_where_no_class_is_plainly_the_good_one_the_signature_says(tmp_path, classes, zipmap):
    fitted = LogisticRegression().fit(X, classes)
    graph = exported(fitted, zipmap, tmp_path)
    with pytest.raises(InputError, match="output_column"):
        rewards(graph, reduce="max")
    assert rewards(graph, output_column=0) == pytest.approx(fitted.predict_proba(X)[:, 0], abs=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_scores_are_not_taken_for_probabilities(tmp_path):
    with pytest.raises(InputError, match="not probabilities"):
        rewards(exported(SVC().fit(X, UP), True, tmp_path))


def test_a_choice_of_class_is_refused_whatever_its_name():
    body = "k = ArgMax <axis = 1> (state)\n {} = Cast <to = 1> (k)"
    with pytest.raises(InputError, match="`y` is a classifier's label"):
        rewards(model("(float[n, 3] state) => (float[n, 1] y)", body.format("y")))
    meant = model("(float[n, 3] state) => (float[n, 1] reward)", body.format("reward"))
    assert rewards(meant).tolist() == DATA.state.argmax(axis=1).tolist()


@pytest.mark.parametrize("transform", ["airl", "gail_probability"])
@pytest.mark.parametrize("value", [-0.01, 1.01])
def test_what_is_no_probability_is_refused_on_any_row(transform, value):
    reward = OnnxReward(linear([0.4, 0, 0], 0.5), DATA, Signature(transform=transform))
    state = DATA.state.copy()
    state[77, 0] = (value - 0.5) / 0.4
    with pytest.raises(InputError, match=rf"in \[0, 1\].*{value}"):
        reward(Batch(state, *DATA.arrays[1:]))


def test_isaacs_amp_reward_is_capped():
    logit = 40 * DATA.state[:, 1].astype(float)
    expected = -np.log(np.maximum(1 - 1 / (1 + np.exp(-logit)), 1e-4))
    assert expected.max() == pytest.approx(9.2103, abs=1e-4)
    assert rewards(linear([0, 40, 0]), transform="isaac_amp") == pytest.approx(expected, abs=1e-4)
