import copy
from dataclasses import asdict, replace

import numpy as np
import onnx
import pytest

import reward_audit
from reward_audit.analysis.methods import Preset
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.simulation.learner import Learner, LearnerSettings
from reward_audit.simulation.simulator import Simulator
from tests.support import jobs
from tests.support.files import flat, rollouts
from tests.support.worlds import Cart

SPINNING = Simulator("Pendulum-v1").roll_out(3000, 0, lambda s: 2 * np.sign(s[:, 2:]), noise=0.1)


def select(inputs, saved=None, on_save=None, **settings):
    request = asdict(Preset(count=5)) | {"demonstrations": "-"} | settings
    return jobs.run(
        "feature_selection", request, {"demonstrations": SPINNING} | inputs, saved, on_save
    )


def test_without_other_behaviour_there_are_features_and_no_weights():
    found, made = select({})
    assert [feature.weight for feature in found.features] == [None] * 5
    assert "reward.onnx" not in made
    assert "--background" in found.notes[-1]


@pytest.mark.parametrize("family", ["polynomial", "rbf", "fourier"])
def test_background_weights_pay_demonstrations_more_than_other_behaviour(family):
    _, made = select({"background": rollouts("Pendulum-v1")}, family=family)
    reward = OnnxReward(onnx.load_from_string(made["reward.onnx"]), SPINNING)
    unseen = Simulator("Pendulum-v1").roll_out(2000, seed=5)
    assert reward(SPINNING).mean() > reward(unseen).mean() + reward(unseen).std() / 4


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_the_loop_goes_on_from_its_checkpoint(algorithm):
    def until_epoch(number, saved):
        def stop(result, files):
            if len(result.get("epochs", [])) == number:
                raise InterruptedError(copy.deepcopy((result, files)))

        with pytest.raises(InterruptedError) as stopped:
            select({}, saved, stop, env="Pendulum-v1", algorithm=algorithm, budget=2048, epochs=12)
        return stopped.value.args[0]

    saved = until_epoch(1, None)
    saved[0]["epochs"][0]["gap"] = 123
    first, second = until_epoch(2, saved)[0]["epochs"]
    assert (first["gap"], second["number"]) == (123, 2)
    assert first["weights"] != second["weights"]


def test_the_loop_learns_a_reward_that_teaches_a_fresh_policy_what_was_shown(tmp_path):
    """The background is faster than the demonstrations, so its weights ask for going backward."""

    def holding(push):
        return flat(Simulator.of(Cart).roll_out(1500, 0, lambda s: np.full((len(s), 2), push), 0.2))

    def speed(**settings):
        shown = {"background": holding(1.0), "count": 2, "degree": 1, "window": 10}
        reward_audit.features(holding(0.8), out=tmp_path, **shown, **settings)
        learner = Learner(Simulator.of(Cart), LearnerSettings())
        like = learner.play(np.arange(2))[0]
        learner.train([OnnxReward(onnx.load(tmp_path / "reward.onnx"), like)], 6000)
        played = learner.play(np.arange(4))[0]
        return played.state[played.step > 15].mean()

    assert speed() < -0.5
    assert speed(env=Cart, budget=8192, epochs=4, rate=0.5) > 0.5


def test_the_column_that_differs_most_from_the_background_comes_first():
    other = replace(SPINNING, state=SPINNING.state + np.float32([0, 0, 9]))
    found, _ = select({"background": other}, count=6)
    assert found.features[0].feature == "obs[2]"
    assert found.notes[0].startswith("Chosen for differing from the background: obs[2], ")
