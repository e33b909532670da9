"""What a reward is judged on. Nothing here depends on the reward."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from reward_audit.config import Settings
from reward_audit.core import memo, split
from reward_audit.core.formulas.variables import Role, Variables, remembered
from reward_audit.core.measures.coverage import action_coverage
from reward_audit.core.measures.mdp import reachable_rows
from reward_audit.core.successors import guess_successors
from reward_audit.core.transitions import Array, Episodes, Table, bounds_of, join
from reward_audit.datasets.recording import LastSteps
from reward_audit.envs.consistency import Replay, replay
from reward_audit.envs.simulator import Simulator
from reward_audit.evidence.column_labels import ColumnLabels

ADDED, GUESSED = -1, -2


@dataclass(frozen=True, eq=False)
class Rows:
    """Transitions, and for each its `index` in a larger set of them."""

    data: Episodes | Table
    index: Array


@dataclass(frozen=True, eq=False)
class Evidence:
    """`given` is the dataset, or a task's whole table; a result's row numbers refer to it.

    `last_steps` have no recorded next state. `added` are exploratory rollouts. The simulator made
    `given` itself if it is `generated`. With `remembers`, the previous action is a variable too.
    """

    given: Episodes | Table
    gamma: float
    seed: int = 0
    simulator: Simulator | None = None
    last_steps: LastSteps | None = None
    added: Episodes | None = None
    generated: bool = False
    column_labels: ColumnLabels = field(default_factory=ColumnLabels)
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    remembers: bool = False
    settings: Settings = field(default_factory=Settings)

    @property
    def dataset(self) -> Episodes | None:
        return self.given if isinstance(self.given, Episodes) else None

    @cached_property
    def _all(self) -> Rows:
        if isinstance(self.given, Table):
            rows = reachable_rows(self.given)
            return Rows(self.given.select(rows), rows)
        data, origin = _with_last_steps(self.given, self.last_steps)
        if self.added is None:
            return Rows(data, origin)
        return Rows(join([data, self.added]), np.append(origin, np.full(len(self.added), ADDED)))

    @property
    def data(self) -> Episodes | Table:
        """Every row that is checked."""
        return self._all.data

    @property
    def episodes(self) -> Episodes | None:
        """`data`, unless it is a table."""
        return self.data if isinstance(self.data, Episodes) else None

    @property
    def origin(self) -> Array:
        """For each row of `data`, its row in `given`, or ADDED, or GUESSED for a last step."""
        return self._all.index

    @cached_property
    def recorded(self) -> Episodes | None:
        """`episodes` without the added rollouts."""
        if self.episodes is None or self.added is None:
            return self.episodes
        return self.episodes.take(np.arange(self.episodes.count - self.added.count))

    @cached_property
    def pieces(self) -> Episodes | None:
        """`episodes` in the units that are resampled."""
        return self.episodes and split.in_pieces(self.episodes)

    @cached_property
    def groups(self) -> Array | None:
        """The piece of each row of `data`. A table has none: what is measured on it is exact."""
        if self.pieces is None:
            return None
        return np.argsort(split.content_order(self.pieces))[self.pieces.episode]

    @cached_property
    def sample(self) -> Rows:
        """The rows of `data` that potentials and formulas are fitted on. Rollouts are all in it."""
        if self.recorded is None:
            return Rows(self.data, np.arange(len(self.data)))
        part = split.sample(self.recorded, self.seed)
        if self.added is None:
            return Rows(part.data, part.rows)
        added = np.flatnonzero(self.origin == ADDED)
        return Rows(join([part.data, self.added]), np.append(part.rows, added))

    @property
    def sampled_episodes(self) -> Episodes | None:
        return self.sample.data if isinstance(self.sample.data, Episodes) else None

    @cached_property
    def coverage(self) -> float:
        """A table holds every action in every state."""
        if (sample := self.sampled_episodes) is None:
            return 1.0
        inputs = "coverage", sample.state, sample.action, sample.bounds, self.seed, self.device.type
        [share] = memo.once(
            lambda: [np.array(action_coverage(sample, self.seed, self.device))], *inputs
        )
        return float(share)

    @cached_property
    def replay(self) -> Replay:
        """Whether the simulator repeats the dataset."""
        if self.simulator is None or self.dataset is None:
            return Replay(None, None)
        return replay(self.simulator, self.dataset, self.seed, self.settings.dynamics)

    @cached_property
    def variables(self) -> Variables:
        more = remembered(self.given) if self.remembers else ()
        changes: tuple[Role, ...] = () if self.given.discrete_states else ("state_change",)
        return Variables.of(self.sample.data, "state", "action", *more, *changes)

    @cached_property
    def columns(self) -> Variables:
        roles: tuple[Role, ...] = ("state", "action", "previous_action")
        return Variables.columns(self.given, *roles[: 2 + self.remembers])

    def cited(self, rows: Array) -> list[int]:
        """Those of these rows of `data` that `given` has, by their numbers there."""
        origin = self.origin[rows]
        return list(origin[origin >= 0].tolist())

    def cited_episodes(self, rows: Array) -> list[int]:
        """The dataset's episodes that hold these rows of `data`."""
        if self.dataset is None:
            return []
        return list(dict.fromkeys(self.dataset.episode[self.cited(rows)].tolist()))


def _with_last_steps(data: Episodes, last: LastSteps | None) -> tuple[Episodes, Array]:
    """Goals and crashes are paid in last steps, so these count, with a guess at what followed."""
    origin = np.arange(len(data))
    if last is None:
        return data, origin
    alone = last.episode < 0
    at = np.where(alone, len(data), data.bounds[last.episode + 1])
    order = np.lexsort([alone, at])
    values = last.state, last.action, guess_successors(data, last.state, last.action), last.done

    def inserted(rows: Array, more: Array) -> Array:
        return np.insert(rows, at[order], more[order], axis=0)

    lengths = data.lengths + np.bincount(last.episode[~alone], minlength=data.count)
    state, action, successor, done = map(inserted, data.arrays, values)
    whole = replace(
        data,
        state=state,
        action=action,
        next_state=successor,
        done=done,
        bounds=bounds_of(np.append(lengths, np.ones(alone.sum(), int))),
        logged=None
        if data.logged is None or last.logged is None
        else inserted(data.logged, last.logged),
        stated_endings=np.append(data.endings, last.endings[alone]),
        info={key: inserted(values, last.info[key]) for key, values in data.info.items()},
    )
    return whole, inserted(origin, np.full(len(last), GUESSED))
