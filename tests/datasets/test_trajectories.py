import pickle
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium as gym
import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Ending, Episodes, bounds_of
from reward_audit_client import packing
from tests.support import writers
from tests.support.files import flat
from tests.support.jobs import read

LIMIT = 9


def random_episodes(lengths, width=3, seed=0):
    """Those shorter than LIMIT terminate."""
    rng, lengths = np.random.default_rng(seed), np.array(lengths)
    paths = [
        rng.normal(0, 0.1, (n + 1, width)).cumsum(axis=0) + rng.normal(0, 5, width) for n in lengths
    ]
    bounds = bounds_of(lengths)
    done = np.isin(np.arange(bounds[-1]), bounds[1:][lengths < LIMIT] - 1)
    state, following = (
        np.concatenate([p[cut] for p in paths]) for cut in (slice(-1), slice(1, None))
    )
    return Episodes(
        state, rng.normal(size=(len(done), 2)), following, done, bounds, rng.normal(size=len(done))
    )


DATA = random_episodes([4, 9, 6, 2])


def assert_same(found, data, rows=slice(None)):
    for ours, theirs in zip(
        (*found.arrays, found.logged), (*data.arrays, data.logged), strict=True
    ):
        np.testing.assert_allclose(ours, theirs[rows], rtol=1e-12)
    assert found.endings.tolist() == data.endings.tolist()


def saved(folder, arrays):
    np.savez(folder / "d.npz", **arrays)
    return folder / "d.npz"


@pytest.mark.parametrize("write", writers.WHOLE + writers.WITHOUT_NEXT, ids=lambda w: w.__name__)
@settings(max_examples=10)
@given(
    st.lists(st.integers(2, LIMIT), min_size=1, max_size=12), st.integers(2, 12), st.integers(0, 99)
)
def test_random_episodes_round_trip(write, lengths, width, seed):
    data = random_episodes(lengths, width, seed)
    with TemporaryDirectory() as folder:
        write(data, Path(folder, "data"))
        with packing.dataset_file(Path(folder, "data")) as packed:
            found = read(packed, time_limit=LIMIT)
        found.recording.save(Path(folder, "downloaded"))
        again = read(Path(folder, "downloaded"))
    rows = data.continued if write in writers.WITHOUT_NEXT else slice(None)
    assert_same(found.data, data, rows)
    assert_same(again.data, data, rows)


def test_an_ending_that_the_file_does_not_explain_is_unknown(tmp_path):
    writers.lerobot(DATA, tmp_path / "d")
    found = read(tmp_path / "d")
    assert set(found.data.endings) == {Ending.UNKNOWN}
    assert [note.count for note in found.notes if note.kind == "unknown"] == [4]
    assert read(tmp_path / "d", endings="terminated").data.terminated.all()
    settled = found.recording.with_time_limit(LIMIT).episodes
    assert (settled.endings.tolist(), settled.done.any()) == (DATA.endings.tolist(), False)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "Taxi-v4"])
def test_the_autoreset_rows_of_a_real_vector_environment_are_dropped(tmp_path, env):
    envs = gym.make_vec(env, 1, vectorization_mode="sync")
    envs.action_space.seed(0)
    state, rows = envs.reset(seed=0)[0], []
    for _ in range(1100):
        action = envs.action_space.sample()
        following, *outcome, _ = envs.step(action)
        rows.append((state, action, following, *outcome))
        state = following
    arrays = dict(zip(flat(DATA), map(np.concatenate, zip(*rows, strict=True)), strict=True))
    junk = int((arrays["terminals"] | arrays["timeouts"])[:-1].sum())
    found = read(saved(tmp_path, arrays))
    assert (len(found.data), found.data.logged.all()) == (1100 - junk, True)
    assert [note.count for note in found.notes if note.kind == "dropped"] == [junk]


def test_a_jump_that_no_flag_marks_ends_an_episode(tmp_path):
    found = read(saved(tmp_path, flat(DATA) | {"timeouts": np.zeros(len(DATA))}))
    assert_same(found.data, DATA)


def test_dict_observations_keep_their_names(tmp_path):
    writers.robomimic(DATA, tmp_path / "d")
    assert read(tmp_path / "d").recording.observation_names == ["eef", "object[0]", "object[1]"]


def test_a_column_map(tmp_path):
    table = writers.frame(DATA).rename(columns=lambda name: name.replace("action_", "torque "))
    table.to_csv(tmp_path / "d")
    assert "Not used: `torque 0`, `torque 1`." in [n.message for n in read(tmp_path / "d").notes]
    assert_same(read(tmp_path / "d", columns={"actions": ["Torque *"]}).data, DATA)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        str.upper,
        lambda text: text.replace("\n", "\n\n" + "," * 10 + "\n"),
        lambda text: "Rollouts of run 7, exported\n\n" + text,
        lambda text: text.replace("True", "1").replace("False", "0"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
    ],
    ids=["decimal commas", "bom", "case", "empty rows", "title", "digits", "tabs", "spaces"],
)
def test_a_table_as_people_save_it(tmp_path, change):
    (tmp_path / "d").write_bytes(change(writers.frame(DATA).to_csv(index=False)).encode())
    assert_same(read(tmp_path / "d").data, DATA)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("obs;action\n1,234;2\n3;4\n", "decimal comma or a thousands separator"),
        ("obs,action\n1.5,2\nn/a,4\n", "'n/a' in `obs` on line 3"),
        ("obs,action\n1.5,2\n1,2,3\n", "Line 3 has 3 cells"),
        ("obs,action\n", "no transitions"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, text, words):
    (tmp_path / "d").write_text(text)
    with pytest.raises(InputError, match=words):
        read(tmp_path / "d")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rewards": np.where(np.arange(len(DATA)) == 3, np.nan, 1)}, "NaN.*first in row 3"),
        ({"actions": DATA.action[:-1]}, "20 rows of actions but 21"),
        ({name: values[:0] for name, values in flat(DATA).items()}, "no transitions"),
        ({"observations": np.array([{}] * len(DATA))}, "never loaded here"),
    ],
)
def test_bad_arrays_name_the_cause(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        read(saved(tmp_path, flat(DATA) | change))


@pytest.mark.parametrize("write", [writers.npz, writers.d4rl, writers.parquet])
def test_a_file_that_was_cut_short(tmp_path, write):
    write(DATA, tmp_path / "d")
    (tmp_path / "d").write_bytes((tmp_path / "d").read_bytes()[:900])
    with pytest.raises(InputError, match="cut short"):
        read(tmp_path / "d")


def test_a_pickle_is_told_how_to_be_converted(tmp_path):
    (tmp_path / "d").write_bytes(pickle.dumps(flat(DATA)))
    with pytest.raises(InputError, match=r"numpy\.savez"):
        read(tmp_path / "d")


def test_an_hdf5_external_link_is_refused(tmp_path):
    writers.d4rl(DATA, tmp_path / "other")
    with h5py.File(tmp_path / "d", "w") as file:
        file["observations"] = h5py.ExternalLink(tmp_path / "other", "observations")
    with pytest.raises(InputError, match="external link"):
        read(tmp_path / "d")


def test_a_small_file_that_claims_to_be_huge_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "d", "w") as file:
        for name in ("observations", "actions"):
            file.create_dataset(name, (10**7, 10**4), "f4", compression="gzip")
    with zipfile.ZipFile(tmp_path / "z", "w") as archive:
        archive.writestr("observations.npy", b"")
        archive.infolist()[0].file_size = 2**40
    for name in "dz":
        with pytest.raises(InputError, match="limit"):
            read(tmp_path / name)
