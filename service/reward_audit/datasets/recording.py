"""A dataset as it is stored: a flat npz with D4RL's names, and what those cannot say."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from reward_audit.core.transitions import Array, Ending, Episodes
from reward_audit.datasets.steps import under
from reward_audit_client.resources.signature import INFO

FORMAT = 2
LAST = "last_steps_"


@dataclass(frozen=True, eq=False)
class LastSteps:
    """The steps whose next state was not recorded, which is where goals and crashes are paid.

    Each follows the last transition of `episode`, or is a whole episode of one step (-1).
    """

    episode: Array
    state: Array
    action: Array
    logged: Array | None
    endings: Array
    source_rows: Array
    info: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.episode)

    @property
    def done(self) -> Array:
        """Whether each step is known to have terminated."""
        return np.asarray(self.endings == Ending.TERMINATED)


@dataclass(frozen=True, eq=False)
class Recording:
    """`episodes` holds the transitions whose next state is known, and `last_steps` the others.

    `steps` is each episode's length with its last step. `source_rows` says which row of the
    uploaded file each transition was.
    """

    episodes: Episodes
    steps: Array
    source_rows: Array
    observation_names: list[str] | None = None
    action_names: list[str] | None = None
    last_steps: LastSteps | None = None

    def with_time_limit(self, limit: int) -> "Recording":
        """Settle unknown endings: what ended before the limit terminated."""

        def settled(endings: Array, steps: Array) -> Array:
            by_length = np.where(steps < limit, Ending.TERMINATED, Ending.TRUNCATED)
            return np.where(endings == Ending.UNKNOWN, by_length, endings).astype(np.int8)

        data, last = self.episodes, self.last_steps
        endings = settled(data.endings, self.steps)
        done = data.done.copy()
        done[data.last_rows] = (endings == Ending.TERMINATED) & (self.steps == data.lengths)
        if last is not None:
            steps = np.where(last.episode < 0, 1, self.steps[last.episode])
            last = replace(last, endings=settled(last.endings, steps))
        episodes = replace(data, done=done, stated_endings=endings)
        return replace(self, episodes=episodes, last_steps=last)

    def save(self, path: Path) -> None:
        data = self.episodes
        timeouts = np.zeros(len(data), bool)
        timeouts[data.last_rows] = ~data.done[data.last_rows]
        arrays: dict[str, Any] = {
            "reward_audit_format": FORMAT,
            "observations": data.state,
            "actions": data.action,
            "next_observations": data.next_state,
            "rewards": data.logged,
            "terminals": data.done,
            "timeouts": timeouts,
            "episode_bounds": data.bounds,
            "episode_endings": data.endings,
            "episode_steps": self.steps,
            "source_rows": self.source_rows,
            "names_of_observations": self.observation_names,
            "names_of_actions": self.action_names,
        }
        arrays |= {INFO + key: values for key, values in data.info.items()}
        if (last := self.last_steps) is not None:
            arrays |= {LAST + name: v for name, v in vars(last).items() if name != "info"}
            arrays |= {LAST + INFO + key: values for key, values in last.info.items()}
        with path.open("wb") as file:
            np.savez(file, **{name: v for name, v in arrays.items() if v is not None})

    @classmethod
    def load(cls, path: Path) -> "Recording":
        with np.load(path, allow_pickle=False) as file:
            return cls.of(file)

    @classmethod
    def of(cls, file: Mapping[str, Any]) -> "Recording":
        """Make a recording of the arrays that `save` writes."""
        episodes = Episodes(
            file["observations"],
            file["actions"],
            file["next_observations"],
            file["terminals"],
            file["episode_bounds"],
            file.get("rewards"),
            file["episode_endings"],
            info=under(INFO, file),
        )
        observations, actions = (
            file[key].tolist() if key in file else None
            for key in ("names_of_observations", "names_of_actions")
        )
        last: dict[str, Any] = {f.name: file.get(LAST + f.name) for f in fields(LastSteps)}
        last["info"] = under(LAST + INFO, file)
        last_steps = None if last["episode"] is None else LastSteps(**last)
        steps, rows = file["episode_steps"], file["source_rows"]
        return cls(episodes, steps, rows, observations, actions, last_steps)
