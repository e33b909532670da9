"""Episodes to fit on, to choose on, and to report on."""

from dataclasses import dataclass

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Episodes, columns

MIN_TRANSITIONS = 20
MIN_EPISODES = 5
PIECES = 10
# More rows than this do not change a fit or a mean, so time and memory stop growing here.
MAX_PART = 60_000
MAX_PART_NUMBERS = 50_000_000
LONGEST = 5_000


@dataclass(frozen=True, eq=False)
class Part:
    """Some episodes, and which of the dataset's rows they are."""

    data: Episodes
    rows: Array

    def places(self, whole: Episodes) -> Array:
        """Where each state of its path is on the dataset's."""
        ends = whole.target[self.rows[self.data.last_rows]]
        return np.insert(whole.source[self.rows], self.data.bounds[1:], ends)


@dataclass(frozen=True, eq=False)
class Split:
    fit: Part
    choose: Part
    report: Part


def in_pieces(data: Episodes) -> Episodes:
    """The data in units to hold out or resample: episodes, cut up only if few or very long."""
    longest = LONGEST if data.count >= MIN_EPISODES else min(LONGEST, max(2, len(data) // PIECES))
    bounds = np.append(np.flatnonzero(data.step % longest == 0), len(data))
    if len(bounds) == len(data.bounds):
        return data
    endings = np.zeros(len(bounds) - 1, np.int8)
    endings[np.searchsorted(bounds, data.bounds[1:]) - 1] = data.endings
    return Episodes(
        *data.arrays, bounds, data.logged, endings, previous=data.previous_action, info=data.info
    )


def content_order(data: Episodes) -> Array:
    """The episodes by what they hold, so that no random choice depends on a file's order."""
    sums = [
        np.add.reduceat(columns(values).sum(axis=1, dtype=np.float64), data.bounds[:-1])
        for values in (data.action, data.next_state, data.state)
    ]
    return np.lexsort([*sums, data.lengths])


def part_of(pieces: Episodes, order: Array) -> Part:
    """The episodes `order`, or as many from its start as the limits on a part allow."""
    most = min(MAX_PART, MAX_PART_NUMBERS // pieces.state[0].size)
    before = np.cumsum(pieces.lengths[order]) - pieces.lengths[order]
    chosen = order[before < most]
    return Part(pieces.take(chosen), pieces.rows_of(chosen))


def sample(data: Episodes, seed: int) -> Part:
    """All of the data, or whole episodes of it where it is large, shuffled."""
    pieces = in_pieces(data)
    return part_of(pieces, np.random.default_rng(seed).permutation(content_order(pieces)))


def require_enough(data: Episodes) -> None:
    if len(data) < MIN_TRANSITIONS:
        raise InputError(
            "too_little_data",
            f"The dataset has {len(data)} transitions; holding some out needs at least "
            f"{MIN_TRANSITIONS}. Record more episodes.",
        )


def split(data: Episodes, seed: int) -> Split:
    """Three fifths, one fifth and one fifth of the episodes, alike in their lengths."""
    require_enough(data)
    pieces = in_pieces(data)
    rng = np.random.default_rng(seed)
    order = content_order(pieces)
    part = assign_parts(pieces.lengths[order], rng)
    return Split(*(part_of(pieces, rng.permutation(order[part == k])) for k in range(3)))


def assign_parts(lengths: Array, rng: np.random.Generator) -> Array:
    """Part 0, 1 or 2 for each episode: of every five of similar length, three, one and one."""
    shuffled = rng.permutation(len(lengths))
    longest_first = shuffled[np.argsort(-lengths[shuffled], kind="stable")]
    fives = np.tile([0, 0, 0, 1, 2], (-(-len(lengths) // 5), 1))
    part = np.empty(len(lengths), int)
    part[longest_first] = rng.permuted(fives, axis=1).ravel()[: len(lengths)]
    return part
