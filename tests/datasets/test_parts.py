"""Observations with parts have the columns of Gymnasium's `flatten`, whichever way they come."""

import json
from collections import OrderedDict

import gymnasium as gym
import h5py
import numpy as np
import pyarrow as pa
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple, flatten
from pyarrow import parquet
from stable_baselines3.common.buffers import DictReplayBuffer

from reward_audit.datasets.formats import read_any
from reward_audit_client.wrappers import LearnedReward, RecordDataset
from tests.support.files import linear

BOX = Box(-1, 1, (2,))
PLAIN = Dict({"speed": BOX, "arm": Dict({"z": BOX, "a": BOX}), "arm-tip": BOX, "Goal": BOX})
ORDERED = Dict(OrderedDict(speed=BOX, gear=Discrete(3), lamps=MultiDiscrete([2, 3]), height=BOX))
LONG = Tuple([Box(-1, 1, (1,))] * 11 + [Dict({"b": BOX, "a": Discrete(2, start=1)})])


class Task(gym.Env):
    action_space = BOX

    def __init__(self, space):
        self.observation_space, self.seen = space, []
        space.seed(0)

    def reset(self, **_):
        self.seen.append(self.observation_space.sample())
        last = self.seen[-1]
        return dict(reversed(last.items())) if isinstance(last, dict) else last, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


def run(space, wrap=lambda env: env):
    env = wrap(Task(space))
    env.reset()
    paid = [env.step(np.zeros(2))[1] for _ in range(6)]
    return env, np.array([flatten(space, each) for each in env.unwrapped.seen]), paid


def leaves(values, name, index="{}"):
    """In the reverse of their order, so that no reader is right by luck."""
    if isinstance(values[0], dict | tuple):
        is_dict = isinstance(values[0], dict)
        for key in reversed(values[0] if is_dict else range(len(values[0]))):
            inner = f"{name}/{key if is_dict else index.format(key)}"
            yield from leaves([each[key] for each in values], inner, index)
    else:
        yield name, np.array(values)


def described(space):
    """As Minari writes a space."""
    kind = {"type": type(space).__name__}
    if isinstance(space, Dict):
        return kind | {"subspaces": {key: described(each) for key, each in space.items()}}
    if isinstance(space, Tuple):
        return kind | {"subspaces": list(map(described, space))}
    names = [name for name in ("shape", "n", "nvec", "start") if hasattr(space, name)]
    return kind | {name: np.array(getattr(space, name)).tolist() for name in names}


def assert_path(data, expected):
    np.testing.assert_allclose(read_any(data)[1].episodes.path, expected, rtol=1e-6)


@pytest.mark.parametrize("space", [PLAIN, ORDERED, LONG], ids=["plain", "ordered", "tuple"])
def test_where_the_space_is_known(tmp_path, space):
    env, expected, _ = run(space, RecordDataset)
    assert_path(env.dataset, expected)
    assert_path(env.save(tmp_path / "saved.npz"), expected)

    weights = np.arange(expected.shape[1])
    (tmp_path / "m").write_bytes(linear(weights).SerializeToString())
    _, seen, paid = run(space, lambda env: LearnedReward(env, tmp_path / "m"))
    assert paid == pytest.approx(seen[:-1] @ weights, abs=1e-4)

    stated = json.dumps({"observation_space": json.dumps(described(space))})
    for kind in ("hdf5", "arrow"):
        (tmp_path / kind / "0").mkdir(parents=True)
        (tmp_path / kind / "metadata.json").write_text(stated)
    with h5py.File(tmp_path / "hdf5/main_data.hdf5", "w") as file:
        parts = dict(leaves(env.unwrapped.seen, "observations", "_index_{}"))
        file.create_group("episode_0").update(parts | {"actions": np.zeros((6, 2))})
    parts = dict(leaves(env.unwrapped.seen, "observations")) | {"actions": np.zeros((7, 2))}
    table = pa.table({name: values.tolist() for name, values in parts.items()})
    parquet.write_table(table, tmp_path / "arrow/0/part-0.parquet")
    assert_path(tmp_path / "hdf5", expected)
    assert_path(tmp_path / "arrow", expected)


@pytest.mark.parametrize("space", [PLAIN, Tuple([BOX] * 12)], ids=["dict", "tuple"])
def test_where_only_the_names_are_known(tmp_path, space):
    env, expected, _ = run(space)
    arrays = dict(leaves(env.seen, "observations", "_index_{}")) | {"actions": np.zeros((6, 2))}
    np.savez(tmp_path / "d.npz", **arrays)
    with h5py.File(tmp_path / "d.hdf5", "w", track_order=True) as file:
        file.update(arrays)
    rows = [dict(reversed(each.items())) if space is PLAIN else each for each in env.seen]
    given = {"observations": rows, "actions": arrays["actions"]}
    for data in (tmp_path / "d.npz", tmp_path / "d.hdf5", arrays, given):
        if space is PLAIN or data is not given:
            assert_path(data, expected)


def test_an_ordered_dict_of_arrays_keeps_its_order():
    parts = OrderedDict(speed=np.arange(4.0), height=np.ones(4))
    for given, names in ((parts, ["speed", "height"]), (dict(parts), ["height", "speed"])):
        found = read_any({"observations": given, "actions": np.zeros(3)})[1]
        assert found.observation_names == names


def test_a_replay_buffer():
    env, expected, _ = run(ORDERED)
    buffer = DictReplayBuffer(10, ORDERED, BOX, "cpu")
    for state, following in zip(env.seen, env.seen[1:], strict=False):
        batches = ({k: np.array([v]) for k, v in each.items()} for each in (state, following))
        buffer.add(*batches, np.zeros((1, 2)), np.zeros(1), np.zeros(1), [{}])
    assert_path(buffer, expected)


def test_a_slash_in_a_unit_does_not_move_its_column():
    columns = {"obs.speed_m/s": [1.0, 2], "obs.y": [3.0, 4], "obs.z": [5.0, 6], "action": [0.0, 1]}
    assert read_any(columns)[1].episodes.state.tolist() == [[1, 3, 5]]
