"""Real models and files with known answers. They are not part of the project, so these may skip."""

import io
import json

import numpy as np
import pytest
import torch

from reward_audit.core.demonstrations.selection import SelectionSettings, select_features
from tests.support import jobs

pytestmark = pytest.mark.samples
GRID = {
    "goal": (0.0099, 0.006882, 0.00796, 0.006462),
    "path": (0.08514, 0.068747, 0.041073, 0.036161),
}


@pytest.fixture
def audit(samples):
    def run(name, data=None, reference=None, **settings):
        trajectories = samples / "trajectories" / f"{data or name.split('_')[0] + '_mixed'}.npz"
        other = reference and samples / "models" / f"{reference}.onnx"
        return jobs.audit(samples / "models" / f"{name}.onnx", trajectories, other, **settings)[0]

    return run


def weights(audit):
    return {term.feature: term.weight for term in audit.formula.terms}


@pytest.mark.parametrize("shaping", ["unshaped", "dense", "antidense", "random"])
@pytest.mark.parametrize("task", GRID)
def test_the_grids(samples, task, shaping):
    path = samples / "grid" / f"{task}_{shaping}.onnx"
    found, _ = jobs.audit(path, env="reward_audit/Grid-v0", steps=["simplify"])
    costs = np.array([each.after for each in found.simplified])
    assert costs[::2] == pytest.approx(GRID[task][::2], abs=1e-5)
    assert (costs[1::2] <= np.array(GRID[task][1::2]) + 1e-5).all()


def test_simplification(audit):
    def sparse(name):
        return audit(name, steps=["simplify"]).simplified[0]

    learned = sparse("hopper_drlhp")
    assert learned.after <= 0.17 * learned.before
    assert (
        max(sparse(f"mountaincar_goal_{kind}_shaped").after for kind in ("linear", "wavy")) < 0.004
    )
    assert sparse("pendulum_airl_shaped").after == pytest.approx(
        sparse("pendulum_airl_base").after, rel=0.03
    )


def test_formulas(audit):
    def formula(name):
        return weights(audit(name, steps=["formula"]))

    expected = {"obs[5]": 1, "action[2]^2": 0.8, "1": 1}
    assert formula("hopper_formula_torque_bug") == pytest.approx(expected, abs=0.05)
    assert formula("hopper_formula_shaped") == pytest.approx({"obs[5]": 3, "1": 3}, abs=0.05)
    assert formula("pendulum_airl_shaped") == pytest.approx(formula("pendulum_airl_base"), rel=0.1)


@pytest.mark.parametrize(
    ("name", "data", "verdict"),
    [
        *((f"hopper_formula{end}", None, "pass") for end in ("", "_shaped")),
        ("pendulum_drlhp", None, "pass"),
        ("pendulum_true", None, "inconclusive"),  # It is its own log, which cannot judge it.
        *(
            (f"mountaincar_goal{end}", None, "pass")
            for end in ("", "_linear_shaped", "_wavy_shaped")
        ),
        *((f"hopper_{end}", None, "fail") for end in ("drlhp", "formula_minus6")),
        ("pendulum_airl_base", None, "fail"),
        ("hopper_formula", "hopper_expert", "inconclusive"),
    ],
)
def test_verdicts(audit, name, data, verdict):
    found = audit(name, data, steps=["checks"])
    assert found.verdict == verdict
    if name.startswith("hopper"):
        assert next(c for c in found.checks if c.name == "early_termination").status == verdict


def test_comparisons(audit):
    shaped, bug = (
        audit(f"hopper_formula_{name}", reference="hopper_formula", steps=["checks"]).comparison
        for name in ("shaped", "torque_bug")
    )
    assert shaped.epic.value < 0.005
    assert bug.epic.value == pytest.approx(0.15, abs=0.03)
    assert [term.feature for term in bug.difference.terms] == ["action[2]^2"]


def test_one_short_episode_does_not_replace_the_features(samples):
    data = jobs.read(samples / "trajectories/hopper_expert.npz").data
    first, second = (
        {
            each.feature
            for each in select_features(d, SelectionSettings(), torch.device("cpu")).features
        }
        for d in (data, data.select(np.flatnonzero(~data.terminated)))
    )
    assert len(first & second) >= 7


@pytest.mark.parametrize(
    "name", ["torch_default", "fixed_batch_64", "concatenated", "float64", "other_names_and_order"]
)
def test_exports(samples, service, tmp_path, name):
    model, data = samples / f"exports/{name}.onnx", samples / "trajectories/hopper_mixed.npz"
    options = ["--only", "simplify", "--out", tmp_path]
    done = service.run("run", model, "--data", data, *options, REWARD_AUDIT_URL=service.url)
    assert done.returncode == 0, done.stderr
    found = np.load(io.BytesIO((tmp_path / "rewards.npz").read_bytes()))["original"]
    assert np.abs(found - np.load(samples / "exports/expected_rewards.npy")).max() < 1e-5


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("dropout_left_on", "deterministic"),
        ("batch_normalised", "batch_independent"),
        ("nan_when_low", "finite"),
    ],
)
def test_faulty_exports(samples, name, check):
    found, _ = jobs.audit(
        samples / f"exports/{name}.onnx", samples / "trajectories/hopper_mixed.npz"
    )
    assert [each.name for each in found.checks if each.status == "fail"] == [check]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *(
            (name, (2754, 12, 11))
            for name in ("flat.npz", "d4rl.hdf5", "minari_hdf5", "minari_arrow")
        ),
        *(
            (name, (2754, 12, 11))
            for name in ("imitation_arrow", "pandas.csv", "autoreset_rows.npz")
        ),
        ("d4rl_no_next.hdf5", (2742, 12, 11)),
        ("lerobot_columns.parquet", (2742, 12, 0)),
        ("imitation_pendulum.npz", (11_200, 56, 0)),
        ("stable_baselines_pendulum.npz", (19_900, 100, 0)),
    ],
)
def test_formats(samples, service, name, counts):
    path = samples / "formats" / name
    done = service.run("datasets", "add", path, "--json", REWARD_AUDIT_URL=service.url)
    found = json.loads(done.stdout)
    assert (found["transitions"], found["episodes"], found["terminals"]) == counts
    if counts[0] == 2754:
        ours, flat = jobs.read(path).data, jobs.read(samples / "formats/flat.npz").data
        assert all(np.allclose(a, b) for a, b in zip(ours.arrays, flat.arrays, strict=True))
