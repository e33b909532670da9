"""The episodes of behaviours that the search measured, and keeping them for a later audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import numpy as np

from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import Dynamics

KEPT_BYTES = 4 * 2**20


class Source(StrEnum):
    """How a behaviour was found. The values are stored, and read well after "found by"."""

    DATA = "the data"
    NOTHING = "doing nothing"
    RANDOM = "random actions"
    CLONE = "cloning the data's best"
    CLONE_OF_POOR = "cloning the data's best-paid poor episodes"
    STOCK = "a stock controller"
    TUNED = "tuning a controller on the reward"
    TUNED_AGAINST = "tuning a controller against the judge"
    TUNED_CONTROL = "tuning a controller on the judge"
    REFINED = "training the best behaviour on the reward"
    TRAINED = "training from scratch on the reward"
    TRAINED_AGAINST = "training against the judge"
    CONTROL = "training on the judge"


@dataclass(frozen=True, eq=False)
class Played:
    """Episodes of one policy. Unless they are the data's, episode k began with `reset(seed=k)`.

    Nothing is tuned or trained on those seeds, and every search measures on them, so behaviours
    from different audits share their starts.
    """

    source: Source
    episodes: Episodes
    kept: bool = False  # It came from an earlier audit.
    was_exploit: bool = False

    def fits(self, dynamics: Dynamics) -> bool:
        episodes, limit = self.episodes, dynamics.time_limit
        return (
            episodes.state.shape[1:] == dynamics.observation_space.shape
            and episodes.action.shape[1:] == dynamics.action_space.shape
            and bool(episodes.lengths.max() <= limit)
        )


def to_arrays(behaviours: Sequence[Played]) -> dict[str, Array]:
    arrays = {
        "sources": np.array([each.source.value for each in behaviours], str),
        "flags": np.array([(each.kept, each.was_exploit) for each in behaviours], bool),
    }
    for number, each in enumerate(behaviours):
        episodes = each.episodes
        assert episodes.logged is not None
        arrays |= {
            f"{number}.path": episodes.path,
            f"{number}.action": episodes.action,
            f"{number}.done": episodes.done,
            f"{number}.bounds": episodes.bounds,
            f"{number}.logged": episodes.logged,
        }
    return arrays


def from_arrays(arrays: Mapping[str, Array]) -> list[Played]:
    found = []
    for number, (source, flags) in enumerate(zip(arrays["sources"], arrays["flags"], strict=True)):
        names = ("path", "action", "done", "bounds", "logged")
        path, action, done, bounds, logged = (arrays[f"{number}.{name}"] for name in names)
        firsts = bounds + np.arange(len(bounds))
        state, successor = np.delete(path, firsts[1:] - 1, 0), np.delete(path, firsts[:-1], 0)
        episodes = Episodes(state, action, successor, done, bounds, logged)
        found.append(Played(Source(source), episodes, *flags.tolist()))
    return found


def save(file: Path | IO[bytes], behaviours: Sequence[Played]) -> None:
    """One npz with no pickle. Where all would be too much, each keeps its first episodes."""
    count = max((each.episodes.count for each in behaviours), default=1)
    while True:
        first = [
            replace(each, episodes=each.episodes.select(np.arange(min(count, each.episodes.count))))
            for each in behaviours
        ]
        arrays: dict[str, Any] = to_arrays(first)
        if count == 1 or sum(values.nbytes for values in arrays.values()) <= KEPT_BYTES:
            return np.savez_compressed(file, **arrays)
        count = count * 3 // 4


def as_bytes(behaviours: Sequence[Played]) -> bytes:
    save(file := BytesIO(), behaviours)
    return file.getvalue()


def load(file: Path | IO[bytes]) -> list[Played]:
    with np.load(file, allow_pickle=False) as arrays:
        return from_arrays(arrays)
