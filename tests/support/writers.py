"""Write episodes in each trajectory format, as its own library lays it out."""

import json

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa

from tests.support.files import flat


def split(data):
    for k in range(data.count):
        one = data.select(np.array([k]))
        yield one, flat(one)


def frame(data):
    arrays = flat(data)
    short = {"observations": "obs", "actions": "action", "next_observations": "next_obs"}
    wide = {f"{s}_{i}": v for name, s in short.items() for i, v in enumerate(arrays.pop(name).T)}
    return pd.DataFrame(wide | arrays)


def npz(data, path):
    with path.open("wb") as file:
        np.savez_compressed(file, **flat(data))


def d4rl(data, path):
    with h5py.File(path, "w") as file:
        file.update(flat(data))


def robomimic(data, path):
    with h5py.File(path, "w") as file:
        for k, (one, _) in enumerate(split(data)):
            demo = file.create_group(f"data/demo_{k}")
            demo.update(actions=one.action, rewards=one.logged, dones=one.done, states=one.action)
            for group, values in (("obs", one.state), ("next_obs", one.next_state)):
                demo.update({f"{group}/eef": values[:, :1], f"{group}/object": values[:, 1:]})


def _minari(one, arrays):
    ends = {"terminations": one.done, "truncations": arrays["timeouts"]}
    return {"observations": one.path, "actions": one.action, "rewards": one.logged} | ends


def _minari_folder(data, path):
    (path / "data").mkdir(parents=True)
    space = json.dumps({"type": "Box", "shape": data.state.shape[1:]})
    (path / "data/metadata.json").write_text(json.dumps({"observation_space": space}))
    return path / "data"


def minari_hdf5(data, path):
    with h5py.File(_minari_folder(data, path) / "main_data.hdf5", "w") as file:
        for k, episode in enumerate(split(data)):
            file.create_group(f"episode_{k}").update(_minari(*episode))


def minari_arrow(data, path):
    folder = _minari_folder(data, path)
    for k, (one, arrays) in enumerate(split(data)):
        table = pa.table(
            {
                name: np.concatenate([v, np.zeros_like(v[:1])])[: len(one) + 1].tolist()
                for name, v in _minari(one, arrays).items()
            }
        )
        (folder / str(k)).mkdir()
        with pa.ipc.new_file(folder / str(k) / "part-0.arrow", table.schema) as file:
            file.write(table)


def imitation_npz(data, path):
    with path.open("wb") as file:
        np.savez(
            file,
            obs=data.path,
            acts=data.action,
            rews=data.logged,
            indices=data.bounds[1:-1],
            terminal=np.ones(data.count, bool),
            infos=np.array([{}] * len(data)),
        )


def imitation_arrow(data, path):
    path.mkdir()
    rows = [
        {
            "obs": e.path.tolist(),
            "acts": e.action.tolist(),
            "rews": e.logged.tolist(),
            "terminal": True,
        }
        for e, _ in split(data)
    ]
    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(path / "data-0.arrow", table.schema) as file:
        file.write(table)
    (path / "state.json").write_text(json.dumps({"_data_files": [{"filename": "data-0.arrow"}]}))


def stable_baselines(data, path):
    with path.open("wb") as file:
        episodes = {
            "episode_starts": data.step == 0,
            "episode_returns": np.bincount(data.episode, data.logged),
        }
        np.savez(file, obs=data.state, actions=data.action, rewards=data.logged, **episodes)


def lerobot(data, path):
    columns = {"observation.state": list(data.state), "action": list(data.action)}
    columns |= {"episode_index": data.episode, "frame_index": data.step, "next.reward": data.logged}
    columns["next.done"] = np.isin(np.arange(len(data)), data.last_rows)
    pd.DataFrame(columns).to_parquet(path)


def lerobot_folder(data, path):
    (path / "data/chunk-000").mkdir(parents=True)
    (path / "meta").mkdir()
    (path / "meta/info.json").write_text('{"features": {}}')
    lerobot(data, path / "all")
    for k, table in pd.read_parquet(path / "all").groupby("episode_index"):
        table.to_parquet(path / f"data/chunk-000/episode_{k:06}.parquet", index=False)
    (path / "all").unlink()


def parquet(data, path):
    frame(data).to_parquet(path)


def csv(data, path):
    frame(data).to_csv(path)


def folder_of_npz(data, path):
    path.mkdir()
    for k, (_, arrays) in enumerate(split(data)):
        np.savez(path / f"episode_{k}.npz", **arrays)


WHOLE = (npz, d4rl, robomimic, minari_hdf5, minari_arrow, imitation_npz, imitation_arrow)
WHOLE += (parquet, csv, folder_of_npz)
WITHOUT_NEXT = (stable_baselines, lerobot, lerobot_folder)
