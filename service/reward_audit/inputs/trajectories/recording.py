"""A dataset as it is stored: a flat npz with D4RL's names, and what those cannot say."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reward_audit.core.transitions import Array, Ending, Episodes

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Recording:
    """`steps` is each episode's length before any last step was dropped.

    `source_rows` says which row of the uploaded file each transition was.
    """

    episodes: Episodes
    steps: Array
    source_rows: Array
    observation_names: list[str] | None = None
    action_names: list[str] | None = None

    def with_episodes(self, episodes: Episodes) -> "Recording":
        return replace(self, episodes=episodes)

    def with_time_limit(self, limit: int) -> "Recording":
        """Settle unknown endings: what ended before the limit terminated."""
        data = self.episodes
        settled = np.where(self.steps < limit, Ending.TERMINATED, Ending.TRUNCATED)
        endings = np.where(data.endings == Ending.UNKNOWN, settled, data.endings).astype(np.int8)
        done = data.done.copy()
        done[data.last_rows] = (endings == Ending.TERMINATED) & (self.steps == data.lengths)
        return replace(self, episodes=replace(data, done=done, stated_endings=endings))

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
        with path.open("wb") as file:
            np.savez(file, **{name: v for name, v in arrays.items() if v is not None})

    @classmethod
    def load(cls, path: Path) -> "Recording":
        with np.load(path, allow_pickle=False) as file:
            arrays = [
                file[k] for k in ("observations", "actions", "next_observations", "terminals")
            ]
            state, action, successor, done = arrays
            return cls(
                Episodes(
                    state,
                    action,
                    successor,
                    done,
                    file["episode_bounds"],
                    file.get("rewards"),
                    file["episode_endings"],
                ),
                file["episode_steps"],
                file["source_rows"],
                *(
                    file[key].tolist() if key in file else None
                    for key in ("names_of_observations", "names_of_actions")
                ),
            )
