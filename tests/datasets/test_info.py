"""A dataset's info stays with its own steps, however it is written and whatever is put right."""

import gymnasium as gym
import h5py
import numpy as np
import pandas as pd
import pytest

from reward_audit.datasets.formats import read_any
from reward_audit.datasets.recording import Recording
from reward_audit.evidence.data import Evidence
from reward_audit_client.wrappers import RecordDataset
from tests.support import writers
from tests.support.files import flat, rollouts

DATA = rollouts("Pendulum-v1", 600)
# Functions of the row, so that a row that has another's info shows.
INFO = {"speed": DATA.state[:, 2], "arm/tip": DATA.state[:, :2], "is_up": DATA.state[:, 0] > 0}


def assert_has_its_own_info(rows):
    assert set(rows.info) == set(INFO)
    assert {values.dtype.kind for values in rows.info.values()} == {"f"}
    np.testing.assert_allclose(rows.info["speed"], rows.state[:, 2], atol=1e-6)
    np.testing.assert_allclose(rows.info["arm/tip"], rows.state[:, :2], atol=1e-6)
    np.testing.assert_array_equal(rows.info["is_up"], rows.state[:, 0] > 0)


def table():
    columns = {f"info.{key}": values.tolist() for key, values in INFO.items()}
    return writers.frame(DATA).assign(**columns)


def npz(path):
    named = {f"infos/{key}": values for key, values in INFO.items()}
    np.savez(path / "d.npz", **flat(DATA), **named, **{"infos/pickled": np.array([{}] * len(DATA))})
    return path / "d.npz"


def d4rl(path):
    with h5py.File(path / "d", "w") as file:
        file.update(flat(DATA) | {f"infos/{key}": values for key, values in INFO.items()})
        file.create_dataset("infos/camera", (len(DATA), 4000, 4000), "u1")  # Past every limit.
    return path / "d"


def minari(path):
    writers.minari_hdf5(DATA, path / "d")
    with h5py.File(next((path / "d").rglob("main_data.hdf5")), "a") as file:
        for k in range(DATA.count):
            for key, values in INFO.items():
                own = values[DATA.episode == k]
                file[f"episode_{k}/infos/{key}"] = np.concatenate([own[-1:], own])
        file["episode_1/infos/rare"] = np.ones(DATA.lengths[1] + 1)
    return path / "d"


def csv(path):
    table().assign(**{"info.task": "swing v1.2"}).to_csv(path / "d")
    return path / "d"


def parquet(path):
    table().to_parquet(path / "d")
    return path / "d"


def dicts(path):
    steps = [{"speed": s[2], "arm": {"tip": s[:2]}, "task": "swing"} for s in DATA.state]
    return flat(DATA) | {
        "infos": [s | {"is_up": True} if s["arm"]["tip"][0] > 0 else s for s in steps]
    }


def side_by_side(path):
    def stacked(arrays):
        return {
            k: v.reshape(DATA.count, -1, *v.shape[1:]).swapaxes(0, 1) for k, v in arrays.items()
        }

    return stacked(flat(DATA)) | {"info": stacked(INFO)}


def shuffled(path):
    return table().assign(episode=DATA.episode, step=DATA.step).sample(frac=1, random_state=0)


@pytest.mark.parametrize("write", [npz, d4rl, minari, csv, parquet, dicts, side_by_side, shuffled])
def test_info_is_read(write, tmp_path):
    episodes = read_any(write(tmp_path))[1].episodes
    assert len(episodes) == len(DATA)
    assert_has_its_own_info(episodes)


def test_last_steps_keep_theirs_through_storage_and_another_upload(tmp_path):
    arrays = {k: v for k, v in flat(DATA).items() if k != "next_observations"}
    read_any(arrays | {"infos": INFO})[1].save(tmp_path / "stored")
    for recording in (Recording.load(tmp_path / "stored"), read_any(tmp_path / "stored")[1]):
        assert len(recording.last_steps) == DATA.count
        whole = Evidence(recording.episodes, 0.99, last_steps=recording.last_steps).episodes
        for rows in (recording.episodes, recording.last_steps, whole):
            assert_has_its_own_info(rows)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_empty_cells_are_zero_and_what_is_left_out_is_said(form, tmp_path):
    goal = pd.Series([None] * len(DATA), dtype="boolean")
    goal[5] = True
    frame = writers.frame(DATA).assign(**{"info.goal": goal, "info.task": "swing"})
    getattr(frame, f"to_{form}")(tmp_path / "d")
    _, recording, notes = read_any(tmp_path / "d")
    assert {k: np.flatnonzero(v).tolist() for k, v in recording.episodes.info.items()} == {
        "goal": [5]
    }
    said = " ".join(note.message for note in notes)
    assert "`info.goal` are read as 0" in said
    assert "Left out of the info: `info.task`" in said


def test_info_is_bounded():
    wide = {f"part{k}": np.zeros((len(DATA), 256)) for k in range(5)}
    info = {"lidar": np.zeros((len(DATA), 257)), "short": np.zeros(3)} | wide
    kept = read_any(flat(DATA) | {"infos": info})[1].episodes.info
    assert list(kept) == list(wide)[:4]


def test_the_wrapper_records_it():
    env = RecordDataset(gym.make("Hopper-v5"))
    env.reset(seed=0)
    for _ in range(5):
        env.step(np.zeros(3))
    data = read_any(env.dataset)[1].episodes
    terms = [values for key, values in data.info.items() if key.startswith("reward_")]
    np.testing.assert_allclose(np.sum(terms, axis=0), data.logged)


def test_robomimics_pictures_are_known_by_shape(tmp_path):
    writers.robomimic(DATA, tmp_path / "d")
    width = read_any(tmp_path / "d")[1].episodes.state.shape[1]
    shapes = {"wrist_rgb": (16, 16, 3), "front": (3, 16, 16), "grip_depth": (1,), "pose": (4, 4)}
    with h5py.File(tmp_path / "d", "a") as file:
        for demo in file["data"].values():
            for name, shape in shapes.items():
                for group in {"obs", "next_obs"} & set(demo):
                    demo[f"{group}/{name}"] = np.zeros((len(demo["actions"]), *shape))
    _, recording, notes = read_any(tmp_path / "d")
    assert recording.episodes.state.shape[1] == width + 1 + 16
    assert any("obs/wrist_rgb" in note.message for note in notes)


def test_a_cell_that_is_no_number_is_named(tmp_path):
    force = ["1,731.94", *["9.5"] * (len(DATA) - 1)]
    writers.frame(DATA).assign(**{"info.force": force, "info.task": "swing"}).to_csv(tmp_path / "d")
    _, recording, notes = read_any(tmp_path / "d")
    said = " ".join(note.message for note in notes)
    assert not recording.episodes.info
    assert "'1,731.94' in `info.force` on line 2" in said
    assert "`info.task`: It holds text." in said
