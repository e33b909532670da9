"""A fault in one file or episode of many is named."""

import json

import h5py
import numpy as np
import pytest

from reward_audit.core.errors import InputError
from reward_audit.datasets.formats import read_any
from reward_audit_client.resources.uploads import ReadOptions
from tests.datasets.test_trajectories import DATA, assert_same
from tests.support import writers
from tests.support.files import flat


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (writers.minari_hdf5, "data/main_data.hdf5"),
        (writers.minari_arrow, "data/2/part-0.arrow"),
        (writers.minari_arrow, "data/metadata.json"),
        (writers.imitation_arrow, "data-0.arrow"),
        (writers.lerobot_folder, "data/chunk-000/episode_000002.parquet"),
        (writers.folder_of_npz, "episode_2.npz"),
    ],
)
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_damaged_file(tmp_path, write, name, share):
    write(DATA, tmp_path / "d")
    content = (tmp_path / "d" / name).read_bytes()
    (tmp_path / "d" / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match=name.removeprefix("data/")):
        read_any(tmp_path / "d")


@pytest.mark.parametrize(
    ("write", "file", "group", "array"),
    [
        (writers.minari_hdf5, "data/main_data.hdf5", "episode_2", "observations"),
        (writers.minari_hdf5, "data/main_data.hdf5", "episode_0", "rewards"),
        (writers.robomimic, "", "data/demo_1", "obs/eef"),
    ],
)
def test_an_episode_with_a_short_array(tmp_path, write, file, group, array):
    write(DATA, tmp_path / "d")
    with h5py.File(tmp_path / "d" / file, "a") as opened:
        short = opened[group][array][:-1]
        del opened[group][array]
        opened[group][array] = short
    with pytest.raises(InputError, match=group):
        read_any(tmp_path / "d")


def test_an_episode_that_is_shorter_than_its_metadata_says(tmp_path):
    writers.lerobot_folder(DATA, tmp_path / "l")
    assert read_any(tmp_path / "l")[1].steps.tolist() == DATA.lengths.tolist()
    (tmp_path / "l/meta/episodes.jsonl").write_text(json.dumps({"episode_index": 1, "length": 12}))
    with pytest.raises(InputError, match=r"episode_000001\.parquet`: episode 1 has 9 frames"):
        read_any(tmp_path / "l")
    writers.minari_arrow(DATA, tmp_path / "m")
    (tmp_path / "m/data/1/metadata.json").write_text('{"total_steps": 12}')
    with pytest.raises(InputError, match="episode 1`: It has 9 steps"):
        read_any(tmp_path / "m")


def test_a_bad_value_in_one_file(tmp_path):
    writers.folder_of_npz(DATA, tmp_path / "d")
    np.savez(tmp_path / "d/episode_1.npz", **flat(DATA) | {"rewards": DATA.logged * np.nan})
    with pytest.raises(InputError, match=r"episode_1\.npz.*NaN"):
        read_any(tmp_path / "d")


def test_robomimic_actions_beside_their_parts(tmp_path):
    writers.robomimic(DATA, tmp_path / "d")
    with h5py.File(tmp_path / "d", "a") as file:
        for demo in file["data"].values():
            demo.update(
                {"action_dict/gripper": demo["actions"][:, :1], "actions_abs": demo["states"][()]}
            )
    assert_same(read_any(tmp_path / "d", ReadOptions(time_limit=9))[1].episodes, DATA)
