"""What a file's flags, numbers and states each say about where its episodes end."""

import numpy as np

from reward_audit.core.transitions import Array
from reward_audit.datasets import motion
from reward_audit.datasets.steps import FLAGS, Steps
from reward_audit_client.resources.uploads import Note

NEARLY_ALL = 0.9
SURE = 1e6  # The surprise of what can only be a reset.
NUMBERS = "episode numbers"


class Survey:
    """Masks with one entry a row. The first four are the file's; the others start empty.

    marks:    for each kind of flag, and for `NUMBERS`, the rows that it says end an episode
    seam:     the last row of an environment or file; the next row has nothing to do with it
    broken:   the row's s' is not the next row's s
    gaps:     the count of steps skips some after this row
    junk:     an autoreset row, which is no step at all
    borrowed: the row's s' is the next episode's first state
    goes_on:  the row ends an episode, and yet the next row holds its s'
    unmarked: the row ends an episode, though nothing marks it
    """

    def __init__(self, steps: Steps, notes: list[Note]) -> None:
        self.steps, self._notes = steps, notes
        self.has_next = steps.next_observations is not None
        self.seam = np.append(_changes(steps.env, len(steps)), True)
        self.marks = {name: steps.arrays[name].copy() for name in FLAGS if name in steps.arrays}
        self.marks[NUMBERS] = numbered_ends(steps) & ~self.seam
        self.junk, self.borrowed, self.goes_on, self.unmarked = np.zeros((4, len(steps)), bool)
        state, successor = steps.observations, steps.successors
        self.broken = np.append(~motion.same(successor[:-1], state[1:]), False) & ~self.seam
        self.gaps = _skipped(steps) & ~self.ends & (self.broken | (not self.has_next))

        # Steps beside an end may be resets. Those amid a run of flags are at a goal.
        edges = self.ends & ~(steps.flagged & np.roll(steps.flagged, -1))
        near = edges | np.roll(edges, 1) | np.roll(edges, -1)
        self.motion = motion.learn(state, steps.actions, successor, ~near & ~self.gaps)
        self.surprise = np.zeros(len(steps)) if self.motion is None else self.motion.surprise

    @property
    def marked(self) -> Array:
        return np.asarray(np.any(list(self.marks.values()), axis=0))

    @property
    def ends(self) -> Array:
        return np.asarray(self.marked | self.seam | self.unmarked)

    @property
    def marks_time_limits(self) -> bool:
        return bool(self.marks[NUMBERS].any() or self.marks.keys() & {"timeouts", "dones"})

    def followed(self, rows: Array) -> Array:
        """Those of the rows, given as numbers or as a mask, that the next row belongs with."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows[rows >= 0]
        return np.asarray(rows[~self.seam[rows]])

    def jump(self, rows: Array) -> float:
        """How plainly the state is reset between these rows and the next, in units of surprise."""
        if not len(rows := self.followed(rows)):
            return 0.0
        size = float(np.median(np.where(self.broken[rows], SURE, self.surprise[rows])))
        return size if self.motion is None else max(size, self.motion.gathering(rows))

    def unpaid(self, rows: Array) -> Array:
        return rows if self.steps.rewards is None else rows[self.steps.rewards[rows] == 0]

    def unpaid_by_design(self, rows: Array) -> bool:
        """Whether all these rows pay nothing, and the others show that to be no chance."""
        rewards = self.steps.rewards
        if rewards is None or rewards[rows].any() or len(rows) == len(rewards):
            return False
        share = float(np.mean(np.delete(rewards, rows) == 0))
        return share < 0.5 and share ** len(rows) <= 0.01

    def note(self, count: int, message: str) -> None:
        if count:
            self._notes.append(Note("inferred", count, message))


def numbered_ends(steps: Steps) -> Array:
    ends = _changes(steps.episode, len(steps))
    if steps.step is not None:
        ends |= steps.step.ravel()[1:] < steps.step.ravel()[:-1]
    return np.append(ends, True)


def _changes(labels: Array | None, count: int) -> Array:
    if labels is None:
        return np.zeros(count - 1, bool)
    return np.asarray(labels.ravel()[1:] != labels.ravel()[:-1])


def _skipped(steps: Steps) -> Array:
    if steps.step is None or steps.step.dtype.kind not in "iu" or len(steps) < 2:
        return np.zeros(len(steps), bool)
    stride: Array = np.diff(steps.step.ravel().astype(np.int64))
    return np.append(stride > max(1.0, float(np.median(stride))), False)
