import copy
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import torch
from imitation.rewards import reward_nets
from imitation.util.networks import RunningNorm
from scipy import special
from stable_baselines3 import SAC
from torch import nn

from reward_audit.models import onnx_file
from reward_audit.models.onnx_reward import OnnxReward
from reward_audit_client import UsageError, arrays, export
from reward_audit_client.wrappers import LearnedReward, RecordDataset
from tests.support import jobs
from tests.support.files import flat, linear, rollouts

CAR = rollouts("MountainCar-v0", 600)
SPACES = gym.make("MountainCar-v0").observation_space, gym.spaces.Discrete(3)


def parity(audit):
    return next(check.status for check in audit.checks if check.name == "parity")


def normalised():
    base = reward_nets.BasicShapedRewardNet(*SPACES, normalize_input_layer=RunningNorm)
    net = reward_nets.NormalizedRewardNet(base, RunningNorm)
    net(*net.preprocess(*CAR.arrays))
    net.predict_processed(*CAR.arrays)
    return net


@pytest.mark.slow
def test_an_imitation_network_passes_parity_and_is_left_as_it_was(client):
    net = normalised()
    before = copy.deepcopy(net.state_dict())
    model = client.models.export(net, "imitation")
    assert net.training
    assert all(torch.equal(before[name], value) for name, value in net.state_dict().items())
    audit = client.audit(model, flat(CAR), steps=["checks"])
    assert parity(audit) == "pass"
    assert audit.reward.std == pytest.approx(net.predict_processed(*CAR.arrays).std(), rel=1e-4)


def test_an_ensemble_keeps_its_averaging_and_its_deviation(tmp_path):
    ensemble = reward_nets.RewardEnsemble(*SPACES, [normalised(), normalised()])
    net = reward_nets.AddSTDRewardWrapper(ensemble, default_alpha=-0.5)
    path = export.to_onnx(net, tmp_path / "m.onnx", flat(CAR))
    found = OnnxReward(onnx_file.load(path), CAR)(CAR)
    assert found == pytest.approx(net.predict_processed(*CAR.arrays), abs=1e-4)


def test_a_torch_module_is_exported_in_eval_mode_and_a_changed_one_fails_parity(
    client, files, tmp_path
):
    module = nn.Sequential(nn.Linear(4, 8), nn.Dropout(), nn.BatchNorm1d(8), nn.Linear(8, 1))
    with pytest.raises(UsageError, match="Give `inputs`"):
        export.to_onnx(module, tmp_path / "m.onnx", files.arrays)
    path = export.to_onnx(module, tmp_path / "m.onnx", files.arrays, ("state", "action"))
    assert parity(client.audit(path, files.data, steps=["checks"])) == "pass"
    changed = client.audit(path, files.data, steps=["checks"], signature={"observation_std": [2]})
    assert (parity(changed), changed.verdict) == ("fail", "fail")


def test_recorded_steps_are_paid_the_same_by_a_downloaded_reward(client, files, tmp_path):
    audit = client.audit(files.good, files.data, steps=["simplify"])
    client.audits.download(audit.id, tmp_path)
    path = tmp_path / "simplified_sparse_l1.onnx"
    env = RecordDataset(LearnedReward(gym.make("Pendulum-v1"), path))
    for seed, length in enumerate((200, 30, 50)):
        env.reset(seed=seed)
        infos = [env.step(env.action_space.sample())[4] for _ in range(length)]
    data = jobs.read(env.save(tmp_path / "recorded.npz")).data
    assert (data.lengths.tolist(), data.done.any(), infos[0]["true_reward"] < 0) == (
        [200, 30, 50],
        False,
        True,
    )
    assert data.logged == pytest.approx(OnnxReward(onnx_file.load(path), data)(data), abs=1e-5)


def test_a_dataframe_with_arrays_and_dicts_in_its_cells(client):
    table = pd.DataFrame({name: list(values) for name, values in flat(CAR).items()})
    for name in ("observations", "next_observations"):
        table[name] = [{"x": x, "speed": speed} for x, speed in table[name]]
    dataset = client.datasets.upload(table)
    assert (dataset.transitions, dataset.episodes, dataset.observation_names) == (
        600,
        3,
        ["speed", "x"],
    )


def test_a_replay_buffer_that_has_wrapped_around(tmp_path):
    env = RecordDataset(gym.make("Pendulum-v1"))
    model = SAC("MlpPolicy", env, buffer_size=300, learning_starts=10**6, seed=0).learn(450)
    arrays.save(model.replay_buffer, tmp_path / "buffer.npz")
    data = jobs.read(tmp_path / "buffer.npz").data
    assert (data.lengths.tolist(), data.terminated.any()) == ([50, 200, 50], False)
    for found, name in zip(
        data.arrays, ("observations", "actions", "next_observations"), strict=False
    ):
        np.testing.assert_allclose(found, env.dataset[name][150:], atol=1e-5)


WEIGHTS = np.array([1.0, -20.0])


def of_arrays(state, next_state, done):
    return {"move": (next_state - state) @ WEIGHTS, "end": np.where(done, -5, np.abs(state[:, 0]))}


def test_functions_are_exported_quietly(tmp_path, capfd):
    np.savez(tmp_path / "d.npz", **flat(CAR))
    for function, expected in (
        (of_arrays, sum(of_arrays(CAR.state, CAR.next_state, CAR.done).values())),
        (lambda obs, action: torch.tanh(obs[:, 0]) - action, np.tanh(CAR.state[:, 0]) - CAR.action),
    ):
        path = export.to_onnx(function, tmp_path / "m.onnx", tmp_path / "d.npz")
        assert OnnxReward(onnx_file.load(path), CAR)(CAR) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(UsageError, match=r"reward_audit\.audit"):
        export.to_onnx(lambda state: special.expit(state[:, 0]), path, flat(CAR))
    assert capfd.readouterr() == ("", "")


def test_telemetry_is_off_before_onnxruntime_loads(files):
    code = f"""
import os, sys, gymnasium
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
from reward_audit_client.wrappers import LearnedReward
LearnedReward(gymnasium.make("Pendulum-v1"), {str(files.good)!r})
"""
    env = os.environ | {"ORT_DISABLE_TELEMETRY": "true"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=True)
    assert done.stdout.split() == [b"1"]


@pytest.mark.parametrize(("given", "threads"), [("2", 2), ("2,1", 2), ("64", 3), ("", 3), ("0", 3)])
def test_a_session_keeps_to_the_threads_and_cores_that_it_is_given(monkeypatch, given, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", given)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 4, 5})
    session = onnx_file.Session(linear([1]))._session
    assert session.get_session_options().intra_op_num_threads == threads
