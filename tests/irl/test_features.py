import copy
from dataclasses import asdict, replace

import numpy as np
import onnx
import pytest

import reward_audit
from reward_audit.config import PPOSettings, Settings
from reward_audit.core.transitions import Batch
from reward_audit.envs.simulator import Simulator
from reward_audit.irl import finalists
from reward_audit.methods import Preset
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.reports import rendering
from reward_audit.rl import from_scratch
from reward_audit.rl.ppo import PPO
from reward_audit.search.run import NoSearch
from reward_audit_client.cli import display
from reward_audit_client.errors import JobFailed
from reward_audit_client.resources.common import Input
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
    assert "`background=`" in found.notes[-1]
    assert found.method_settings == Settings().as_json()
    assert reward_audit.features(flat(SPINNING), count=2).settings.preset == "paper"


@pytest.mark.parametrize("contrast", [0, 5])
@pytest.mark.parametrize("family", ["polynomial", "rbf", "fourier"])
def test_background_weights_pay_demonstrations_more_and_are_bounded(family, contrast):
    found, made = select({"background": rollouts("Pendulum-v1")}, family=family, contrast=contrast)
    reward = OnnxReward(onnx.load_from_string(made["reward.onnx"]), SPINNING)
    unseen = Simulator("Pendulum-v1").roll_out(2000, seed=5)
    assert reward(SPINNING).mean() > reward(unseen).mean() + reward(unseen).std() / 4
    far = replace(unseen, state=unseen.state * 1e6, action=unseen.action * 1e6)
    most = sum(max(each.weight * each.low, each.weight * each.high) for each in found.features)
    assert reward(far).max() <= most + 1e-5
    assert sum(each.share for each in found.features) == pytest.approx(1)


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_the_papers_loop_goes_on_from_its_checkpoint(algorithm):
    def until_epoch(number, saved):
        def stop(result, files):
            if len(result.get("epochs", [])) == number:
                raise InterruptedError(copy.deepcopy((result, files)))

        settings = {"algorithm": algorithm, "budget": 2048, "epochs": 12, "contrast": 0}
        with pytest.raises(InterruptedError) as stopped:
            select({}, saved, stop, env="Pendulum-v1", **settings)
        return stopped.value.args[0]

    saved = until_epoch(1, None)
    saved[0]["epochs"][0]["gap"] = 123
    first, second = until_epoch(2, saved)[0]["epochs"]
    assert (first["gap"], second["number"]) == (123, 2)
    assert first["weights"] != second["weights"]


def holding(push):
    return flat(Simulator.of(Cart).roll_out(1500, 0, lambda s: np.full((len(s), 2), push), 0.2))


def taught_speed(folder):
    learner = PPO(Simulator.of(Cart), PPOSettings())
    like = learner.rollout(np.arange(2))[0]
    learner.train([OnnxReward(onnx.load(folder / "reward.onnx"), like)], 8000)
    played = learner.rollout(np.arange(4))[0]
    return played.state[played.step > 15].mean()


def test_the_papers_loop_undoes_what_a_background_asks_for(tmp_path):
    """The background is faster than the demonstrations, so its weights ask for going backward."""
    shown = {"background": holding(1.0), "count": 2, "degree": 1, "window": 10, "contrast": 0}
    reward_audit.features(holding(0.8), out=tmp_path, **shown)
    assert taught_speed(tmp_path) < 0.5
    reward_audit.features(
        holding(0.8), out=tmp_path, env=Cart, budget=8192, epochs=4, rate=0.5, **shown
    )
    assert taught_speed(tmp_path) > 0.5


class Unpaid(Cart):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, -100 * reward, *rest


@pytest.mark.slow
def test_states_alone_give_a_reward_that_a_fresh_policy_learns_from(tmp_path):
    shown = {name: values for name, values in holding(-0.6).items() if name != "actions"}
    found = reward_audit.features(shown, env=Cart, budget=100_000, epochs=3, out=tmp_path)
    assert (found.near, found.nearness > 0.9) == (True, True)
    assert found.sentence.startswith(("Keep obs[0] low", "Keep obs[0] near -1"))
    assert [each.searched for each in found.finalists if each.chosen] == [True]
    assert taught_speed(tmp_path) < -0.8
    shown["rewards"] = -shown["rewards"]
    blind = reward_audit.features(shown, env=Unpaid, budget=100_000, epochs=3)
    assert (blind.features, blind.finalists) == (found.features, found.finalists)


@pytest.mark.slow
def test_a_larger_budget_races_more_recipes_and_gives_the_leaders_more_seeds(monkeypatch):
    monkeypatch.setattr(finalists, "fresh_policies", lambda *_: 15)
    monkeypatch.setattr(finalists, "search_finalist", lambda *_: (finalists.SearchResult(), 0))
    upright = replace(SPINNING, state=np.float32([1, 0, 0]) + SPINNING.state / 100)
    found, _ = select({"demonstrations": upright}, env="Pendulum-v1", budget=40_000, epochs=2)
    rounds = [[each for each in found.finalists if each.round == k] for k in (1, 2, 3)]
    assert [len(each) for each in rounds] == [4, 4, 4]
    leaders = sorted(rounds[0], key=lambda each: -each.nearness)[:2]
    assert {each.emphasis for each in rounds[1]} == {each.emphasis for each in leaders}
    [best] = [each for each in found.finalists if each.chosen]
    alike = [e.nearness for e in rounds[best.round - 1] if e.emphasis == best.emphasis]
    assert found.nearness == pytest.approx(np.mean(alike))


def test_with_no_search_a_reward_that_is_near_is_still_in_doubt(monkeypatch, capsys):
    def no_search(*_, **__):
        raise NoSearch("a state is too wide")

    monkeypatch.setattr(finalists, "search", no_search)
    found = reward_audit.features(holding(-0.6), env=Cart, budget=100_000, epochs=3)
    assert (found.near, found.in_doubt) == (True, True)
    display.selection(found)
    found.inputs = {"demonstrations": Input(id="-", name="held", sha256="-")}
    page = rendering.report(rendering.Report(found, {}, []), standalone=True)
    for text in (found.message, capsys.readouterr().out, page):
        words = " ".join(text.split())
        assert "not ruled out. There was no search, since a state is too wide." in words
        assert "no exploit" not in words.lower()


@pytest.mark.slow
def test_a_later_try_ends_as_the_first_would_have_and_says_that_it_is_not_near(monkeypatch):
    monkeypatch.setattr(from_scratch, "ITERATIONS_PER_CHECKPOINT", 1)
    settings, saves = {"env": "Pendulum-v1", "budget": 20_000, "epochs": 2}, []
    upright = replace(SPINNING, state=np.float32([1, 0, 0]) + SPINNING.state / 100)
    shown = {"demonstrations": upright}
    whole, made = select(shown, None, lambda *saved: saves.append(copy.deepcopy(saved)), **settings)
    assert whole.near is False
    assert "That is not near" in whole.message
    for saved in saves[1], saves[4], saves[7]:  # In the loop, and in each round's training.
        again, remade = select(shown, saved, **settings)
        assert (again.finalists, again.steps) == (whole.finalists, whole.steps)
        assert remade["reward.onnx"] == made["reward.onnx"]


def test_the_table_of_terms_is_the_exported_reward():
    other = replace(
        SPINNING, state=SPINNING.state + np.float32([0, 0, 9]), action=3 * SPINNING.action
    )
    found, made = select({"background": other}, degree=1)
    assert {"obs[2]", "action[0]^2"} <= {each.feature for each in found.features}
    assert "use little action[0]" in found.sentence.lower()
    rows = np.random.default_rng(0).normal(0, 9, (500, 4)).astype(np.float32)
    names = {"obs": rows[:, :3].T, "action": rows[:, 3:].T}
    expected = sum(
        each.weight * eval(each.feature.replace("^", "**"), names).clip(each.low, each.high)
        for each in found.features
    )
    reward = OnnxReward(onnx.load_from_string(made["reward.onnx"]), SPINNING)
    paid = reward(Batch(rows[:, :3], rows[:, 3:], rows[:, :3], np.zeros(500, bool)))
    assert paid == pytest.approx(expected, abs=1e-4)


def test_a_background_that_is_the_demonstrations_is_refused():
    with pytest.raises(JobFailed, match="No term tells the demonstrations from"):
        reward_audit.features(holding(0.8), background=holding(0.8))
