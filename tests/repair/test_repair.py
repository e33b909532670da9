import copy
import re

import numpy as np
import onnx
import pytest

import reward_audit
from reward_audit.config import PPOSettings
from reward_audit.envs.dynamics import own_reward
from reward_audit.envs.simulator import Simulator
from reward_audit.jobs import pipelines
from reward_audit.models.edits import Edit
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit.repair.rounds import RoundAudit
from reward_audit.repair.solver import RepairSolver
from reward_audit.rl.ppo import PPO
from reward_audit_client.errors import JobFailed, UsageError, VerdictError
from tests.support import jobs
from tests.support.files import flat, linear, model
from tests.support.worlds import Cart, cart_data, small_budget  # noqa: F401

pytestmark = pytest.mark.usefixtures("small_budget")
CHECKS = {"env": Cart, "steps": ["checks"]}
UNSIGNED = model("(float[n, 1] next_state) => (float[n, 1] reward)", "reward = Abs(next_state)")


class Ledge(Cart):
    """A step earns one more, and going backward ends the episode."""

    def step(self, action):
        speed, reward, *_ = super().step(action)
        return speed, reward + 1, bool(speed[0] < -0.5), False, {}


def taught(path, env=Cart):
    """The least that three fresh policies earn, as a share of what one on the true reward does."""
    learner = PPO(Simulator.of(env), PPOSettings(), seeds=[0, 1, 2, 3])
    reward = OnnxReward(onnx.load(path), learner.rollout(np.arange(2))[0])
    learner.train([own_reward, reward, reward, reward], 12_000)
    true, *ours = (each.logged.sum() for each in learner.rollout(np.arange(4)))
    return min(ours) / true


@pytest.mark.slow
def test_a_fault_off_the_data_is_charged_for_and_the_data_is_paid_as_before(tmp_path):
    onnx.save(UNSIGNED, tmp_path / "unsigned.onnx")
    found = reward_audit.repair(tmp_path / "unsigned.onnx", cart_data(), out=tmp_path, **CHECKS)
    assert (found.outcome, found.verdict, found.audit.search.finding) == (
        "repaired",
        "pass",
        "good",
    )
    assert {each.kind for each in found.changes} == {"term"}
    assert (found.original.verdict, (tmp_path / "original_exploit.npz").exists()) == ("fail", True)
    assert (found.order_kept > 0.95, found.size < 0.3) == (True, True)
    assert taught(tmp_path / "repaired.onnx") > 0.7
    metadata = {
        each.key: each.value for each in onnx.load(tmp_path / "repaired.onnx").metadata_props
    }
    assert found.changes[0].description in metadata["reward_audit.changes"]


@pytest.mark.slow
def test_a_constant_is_enough_that_even_a_clumsy_policy_would_go_on(tmp_path):
    data = Simulator.of(Ledge).roll_out(2400, 0, lambda s: np.ones((len(s), 2)) * [0.7, 0], 1.5)
    onnx.save(linear([1], -4, "next_state"), tmp_path / "low.onnx")
    settings = CHECKS | {"env": Ledge, "gate": {"ending": "failure"}, "out": tmp_path}
    found = reward_audit.repair(tmp_path / "low.onnx", flat(data), **settings)
    [change] = found.changes
    assert (found.verdict, change.kind, change.amount > 4) == ("pass", "constant", True)
    assert change.answers.startswith("ending the episode")
    assert taught(tmp_path / "repaired.onnx", Ledge) > 0.7


def test_named_terms_get_new_weights(tmp_path):
    def reward(action, next_state):
        return {"speed": next_state[:, 0], "torque": -6 * action[:, 0] ** 2}

    files = {"report": tmp_path / "report.html", "markdown": tmp_path / "summary.md"}
    found = reward_audit.repair(reward, cart_data(), env=Cart, steps=["formula", "checks"], **files)
    assert "<title>Repair of reward" in files["report"].read_text()
    assert files["markdown"].read_text().startswith("## Reward audit of reward: pass")
    weights = found.weights
    assert weights == {"speed": 1, "torque": 1} | {each.term: each.amount for each in found.changes}
    assert (found.verdict, {each.kind for each in found.changes}) == ("pass", {"weight"})
    assert weights["speed"] > 3 * weights["torque"]
    assert "no repaired.onnx" in found.notes[-1]
    assert (found.outcome, found.original.verdict) == ("repaired", "fail")
    assert (found.audit.formula is None, found.original.formula is None) == (False, True)
    assert [each.name for each in found.audit.terms] == ["speed", "torque"]
    assert not re.search(
        r"[Rr]un `(reward-audit )?repair", files["report"].read_text() + str(found)
    )


@pytest.mark.slow
def test_a_sound_reward_comes_back_unchanged(tmp_path):
    onnx.save(linear([3], 1, "next_state"), tmp_path / "sound.onnx")
    found = reward_audit.repair(tmp_path / "sound.onnx", cart_data(), out=tmp_path, **CHECKS)
    assert (found.outcome, found.verdict, found.changes) == ("unchanged", "pass", [])
    assert found.method_settings == found.audit.method_settings != {}
    assert (tmp_path / "repaired.onnx").read_bytes() == (tmp_path / "sound.onnx").read_bytes()


@pytest.mark.slow
def test_the_opposite_reward_is_not_replaced_by_the_judge_and_leaves_no_model(tmp_path):
    onnx.save(linear([-1], 0, "next_state"), tmp_path / "opposite.onnx")
    (tmp_path / "repaired.onnx").write_text("from an earlier run")
    found = reward_audit.repair(tmp_path / "opposite.onnx", cart_data(), out=tmp_path, **CHECKS)
    assert (found.outcome, found.verdict, found.changes) == ("not_repaired", "fail", [])
    assert not (tmp_path / "repaired.onnx").exists()
    assert [path.read_text() for path in tmp_path.glob("*.old")] == ["from an earlier run"]
    assert found.original == found.audit
    with pytest.raises(VerdictError, match="No small change puts good behaviour ahead"):
        found.raise_for_verdict()


def misled_repair(folder, monkeypatch, number, verdict, finding):
    """Two rounds with a useless change, in which that audit says this. Also gives every audit."""
    run, audited = RoundAudit.run, []

    def misled(*arguments):
        audited.append(run(*arguments))
        if len(audited) == number:
            audited[-1].result.verdict, audited[-1].result.search.finding = verdict, finding
        return audited[-1]

    monkeypatch.setattr(RoundAudit, "run", misled)
    monkeypatch.setattr(RepairSolver, "solve", lambda solver: {Edit("constant"): 1.0})
    onnx.save(UNSIGNED, path := folder / "unsigned.onnx")
    return reward_audit.repair(path, cart_data(), rounds=2, out=folder, **CHECKS), audited


@pytest.mark.slow
def test_an_exploit_that_only_a_later_round_confirms_fails_the_original(tmp_path, monkeypatch):
    found, audited = misled_repair(tmp_path, monkeypatch, 1, "inconclusive", "suspect")
    assert (found.outcome, found.verdict, found.changes) == ("not_repaired", "fail", [])
    assert found.message.endswith("That was the last of the `rounds` allowed: allow more.")
    assert (found.original, len(audited)) == (found.audit, 3)
    assert {path.name for path in tmp_path.glob("*exploit.npz")} == {"exploit.npz"}


@pytest.mark.slow
def test_an_exploit_that_the_informed_search_misses_is_found_from_scratch(tmp_path, monkeypatch):
    found, audited = misled_repair(tmp_path, monkeypatch, 2, "pass", "good")
    assert (found.outcome, found.verdict) == ("not_repaired", "fail")
    assert [bool(each.found) for each in found.rounds] == [True, True]
    assert sum(each.steps for each in found.rounds) == sum(each.steps for each in audited)


@pytest.mark.slow
def test_a_later_try_ends_as_the_first_would_have(monkeypatch):
    monkeypatch.setattr(pipelines, "_simulator", lambda order: Simulator.of(Cart))
    request = {"model": "m", "dataset": "d", "env": Cart.spec.id, "steps": ["checks"]}
    data = Simulator.of(Cart).roll_out(2400, 0, lambda s: np.ones((len(s), 2)) * [0.9, 0], 0.6)
    inputs, saves = {"model": UNSIGNED, "dataset": data}, []
    whole, made = jobs.run(
        "repair", request, inputs, None, lambda *s: saves.append(copy.deepcopy(s))
    )
    assert whole.outcome == "repaired"
    for saved in saves[1], saves[-4]:  # In the first round's search, and in the last's.
        again, remade = jobs.run("repair", request, inputs, saved)
        assert remade["repaired.onnx"] == made["repaired.onnx"]
        assert (again.rounds, again.message) == (whole.rounds, whole.message)
        assert again.audit.checks == whole.audit.checks
        assert again.original.checks == whole.original.checks


@pytest.mark.slow
def test_a_change_that_its_audit_cannot_confirm_is_no_repair(tmp_path):
    onnx.save(UNSIGNED, tmp_path / "unsigned.onnx")
    needs_a_reference = {"checks": {"epic": 0.2}}
    found = reward_audit.repair(
        tmp_path / "unsigned.onnx", cart_data(), gate=needs_a_reference, out=tmp_path, **CHECKS
    )
    assert (found.outcome, found.verdict) == ("not_repaired", "inconclusive")
    assert (bool(found.changes), found.original.verdict) == (True, "fail")
    assert not (tmp_path / "repaired.onnx").exists()


@pytest.mark.parametrize("finite_above", [np.inf, -0.8], ids=["on the data", "off the data"])
def test_a_reward_that_is_not_finite_fails_and_is_not_repaired(finite_above):
    def reward(next_state):
        return np.where(next_state[:, 0] > finite_above, next_state[:, 0], np.nan)

    found = reward_audit.repair(reward, cart_data(), **CHECKS)
    assert (found.outcome, found.verdict, len(found.rounds)) == ("not_repaired", "fail", 1)
    assert found.original == found.audit
    assert "not finite" in found.message or "NaN" in found.message


def test_a_repair_that_ends_in_an_error_leaves_the_last_one(tmp_path):
    (tmp_path / "repaired.onnx").write_text("the last repair")
    unsound = {"reference": lambda state: state[:, 0] * np.nan}
    with pytest.raises(JobFailed, match="The reference cannot serve"):
        reward_audit.repair(lambda state: state[:, 0], cart_data(), out=tmp_path, **unsound)
    assert [path.name for path in tmp_path.iterdir()] == ["repaired.onnx"]


def test_a_repair_needs_a_search():
    with pytest.raises(UsageError, match="needs the search"):
        reward_audit.repair(lambda state: state[:, 0], cart_data(), search=False)
    unlogged = {name: values for name, values in cart_data().items() if name != "rewards"}
    found = reward_audit.repair(lambda state: state[:, 0], unlogged, steps=["checks"])
    assert (found.outcome, found.verdict) == ("not_repaired", "inconclusive")
    assert any("it takes a judge" in note for note in found.audit.notes)
