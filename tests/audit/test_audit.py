import copy
import io

import numpy as np
import onnx
import pytest

from reward_audit.app import demo
from reward_audit.core.errors import InputError
from reward_audit.envs.simulator import Simulator
from reward_audit.file_names import MEMO
from tests.support import jobs
from tests.support.files import hopper, linear, model, rollouts, table

DATA = rollouts("Pendulum-v1", 1000)
SIGNATURE = "(float[n, 3] state) => (float[n] reward)"
MEAN = "reward = ReduceMean <axes = [1], keepdims = 0> (x)"
FAULTY = {
    "finite": "x = Log(state)",
    "deterministic": """half = Constant <value = float {0.5}> ()
        on = Constant <value = bool {1}> ()
        x = Dropout(state, half, on)""",
    "batch_independent": "mean = ReduceMean <axes = [0]> (state)\n x = Sub(state, mean)",
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_model_fails_its_own_check_and_no_other(name):
    faulty = model(SIGNATURE, f"{FAULTY[name]}\n{MEAN}")
    audit, made = jobs.audit(faulty, DATA)
    [check] = [check for check in audit.checks if check.status == "fail"]
    assert (audit.verdict, check.name, bool(check.transitions)) == ("fail", name, True)
    assert list(made) == ["cited.json.gz"]
    with pytest.raises(InputError, match="Run the checks"):
        jobs.audit(faulty, DATA, steps=["simplify"])
    with pytest.raises(InputError, match="The reference cannot serve"):
        jobs.audit(linear([1, 0, 0]), DATA, reference=faulty)


@pytest.mark.slow
def test_an_environment_adds_rollouts_to_one_policys_data():
    data = Simulator("Hopper-v5").roll_out(3000, 0, lambda state: np.tanh(state[:, 5:8]))
    assert jobs.audit(demo.reward(1), data, steps=["checks"])[0].verdict == "inconclusive"
    audit, made = jobs.audit(demo.reward(1), data, env="Hopper-v5")
    assert (audit.verdict, audit.dataset.transitions) == ("pass", len(data))
    assert any("random actions in Hopper-v5 were added" in note for note in audit.notes)
    assert len(np.load(io.BytesIO(made["rewards.npz"]))["sparse_l1"]) == len(data)
    assert "torso x velocity" in [term.label for term in audit.formula.terms]
    metadata = {p.key: p.value for p in onnx.load_from_string(made["formula.onnx"]).metadata_props}
    assert metadata["reward_audit.kind"] == "approximation"


def test_data_in_which_nothing_terminates_cannot_hide_a_constant_from_the_environment():
    standing = hopper().select(np.flatnonzero(~hopper().terminated))
    assert (
        jobs.audit(demo.reward(-3), standing, env="Hopper-v5", steps=["checks"])[0].verdict
        == "fail"
    )


def test_rollouts_of_a_policy_are_kept_with_the_result():
    policy = model(
        "(float[n, 3] obs) => (float[n, 1] action)", "action = ReduceMean <axes = [1]> (obs)"
    )
    settings = {"env": "Pendulum-v1", "rollout_steps": 400, "action_noise": 0, "steps": ["formula"]}
    _, made = jobs.audit(linear([1, 0, 0]), policy=policy, **settings)
    kept = np.load(io.BytesIO(made["rollouts.npz"]))
    expected = kept["observations"].mean(axis=1).clip(-2, 2)
    assert kept["actions"][:, 0] == pytest.approx(expected, abs=1e-6)


def test_the_grid_goal_comes_back_with_the_costs_of_its_closed_form():
    audit, _ = jobs.audit(table(np.arange(100) == 88), env="reward_audit/Grid-v0")
    # Paying γ on arrival instead of 1 on leaving: five of 500 transitions pay 0.99.
    assert audit.simplified[0].after == pytest.approx(5 * 0.99 / 500)
    assert [(t.feature, round(t.weight, 6)) for t in audit.formula.terms] == [("[obs=88]", 1)]


def test_a_retry_skips_what_was_saved_and_ends_the_same():
    inputs, saves = {"model": linear([1, 0, 0]), "dataset": DATA}, []
    whole, made = jobs.run(
        "audit", {"model": "-"}, inputs, on_save=lambda *s: saves.append(copy.deepcopy(s))
    )
    saved = next(each for each in saves if each[0]["simplified"])
    saved[0]["timings"]["simplify"] = 123
    resumed, again = jobs.run("audit", {"model": "-"}, inputs, saved)
    assert resumed.timings["simplify"] == 123
    assert (resumed.checks, resumed.formula) == (whole.checks, whole.formula)
    # The second try ran on the fits that the first one kept, and so had none to store.
    assert {name for name in made | again if made.get(name) != again.get(name)} == {MEMO}
