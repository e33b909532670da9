"""How like some recorded behaviour other behaviour is, by its states alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.formulas.variables import Variables
from reward_audit.core.measures.fisher import Moments, shrunk_covariance
from reward_audit.core.shaping.potentials import Standardiser, in_chunks
from reward_audit.core.transitions import Array, Batch, Episodes

MOST_ROWS = 10_000
RIM = 0.01  # The share of the states shown that lies beyond their range, on each side.
ASKED, USUAL = 1000, 0.95
# A state is familiar within this multiple of the usual distance between the data's own, or within
# this many deviations in each column: one policy's episodes may all but coincide.
REACH, LEAST_REACH = 1.5, 0.3


@dataclass(frozen=True, eq=False)
class Description:
    """A step as the standardised state that it reaches, and how far it moves."""

    before: Variables
    after: Variables
    scale: Standardiser

    @classmethod
    def of(cls, steps: Batch) -> "Description":
        after = Variables.of(steps, "next_state")
        before = Variables((replace(after.blocks[0], role="state"),))
        return cls(before, after, Standardiser.of(after(steps)))

    def __call__(self, steps: Batch) -> Array:
        return np.column_stack([self.state(steps), np.sqrt(self.motion(steps))])

    def state(self, steps: Batch) -> Array:
        return self.scale(self.after(steps))

    def motion(self, steps: Batch) -> Array:
        return np.asarray(np.abs(self.after(steps) - self.before(steps)) @ self.scale.gain)


@dataclass(frozen=True, eq=False)
class Likeness:
    """For each step: 1 if it is like those shown, falling to 0 where it is like the others.

    It is Fisher's discriminant on each column and its square, so a behaviour that goes half the
    way gets half. No step gets more than 1, and one outside the range of those shown gets less.
    """

    describe: Description
    box: tuple[Array, Array]
    spread: Array
    weights: Array
    offset: float = 0.0

    @classmethod
    def of(cls, shown: Batch, others: Sequence[Batch]) -> "Likeness":
        """Each of `others` counts alike, however few its rows."""
        ours = _some_rows(shown, MOST_ROWS)
        theirs = [_some_rows(each, MOST_ROWS // len(others), exactly=True) for each in others]
        both = _stacked([_some_rows(ours, MOST_ROWS, exactly=True), *theirs])
        describe = Description.of(both)
        rows = describe(ours)
        low, high = np.quantile(rows, [RIM, 1 - RIM], axis=0)
        spread = describe(both).std(axis=0)
        model = cls(describe, (low, high), np.where(spread > 0, spread, 1), np.zeros(0))
        weights, offset = _discriminant(
            model._features(rows), model._features(describe(_stacked(theirs)))
        )
        return replace(model, weights=weights, offset=offset)

    def __call__(self, steps: Batch) -> Array:
        return in_chunks(self._of_rows, self.describe(steps))

    def _of_rows(self, rows: Array) -> Array:
        outside = np.square((rows - rows.clip(*self.box)) / self.spread).sum(axis=1)
        along = self._features(rows) @ self.weights + self.offset
        return np.asarray(along.clip(0, 1) / (1 + outside))

    def _features(self, rows: Array) -> Array:
        low, high = self.box
        z = (rows.clip(low - self.spread, high + self.spread) - (low + high) / 2) / self.spread
        return np.hstack([z, np.square(z)])


def _discriminant(shown: Array, other: Array) -> tuple[Array, float]:
    """Weights and an offset by which the first rows have a mean of 1, and the second of 0."""
    both = Standardiser.of(np.concatenate([shown, other]))
    ours, theirs = both(shown), both(other)
    shrunk, _ = shrunk_covariance(Moments.of(ours), Moments.of(theirs), np.ones(ours.shape[1]))
    gap = ours.mean(axis=0) - theirs.mean(axis=0)
    direction = np.linalg.solve(shrunk, gap)
    # Where the two hardly differ, every step is about as like as any.
    unit = max(gap @ direction, (ours @ direction).std(), 1e-12)
    weights = both.gain * direction / unit
    return weights, 1 - float(shown.mean(axis=0) @ weights)


@dataclass(frozen=True, eq=False)
class Familiar:
    """Whether each step reaches a state that is near one of the data's."""

    describe: Description
    known: Array
    reach: float

    @classmethod
    def of(cls, data: Episodes) -> "Familiar":
        rows = _spread_out(len(data), MOST_ROWS)
        describe = Description.of(steps := data.rows(rows))
        known = describe.state(steps).astype(np.float32)
        # Its neighbours in time say nothing of how near a fresh episode would come.
        asked = _spread_out(len(rows), ASKED)
        squares = _squared_distances(known[asked], known)
        squares[np.abs(rows[asked, None] - rows) <= min(50, len(data) // 4)] = np.inf
        usual = float(np.sqrt(np.quantile(squares.min(axis=1), USUAL)))
        least = LEAST_REACH * np.sqrt(np.count_nonzero(describe.scale.gain))
        return cls(describe, known, max(REACH * usual, least))

    def __call__(self, steps: Batch) -> Array:
        squares = _squared_distances(self.describe.state(steps).astype(np.float32), self.known)
        return np.asarray(squares.min(axis=1) <= self.reach**2)


def _squared_distances(rows: Array, others: Array) -> Array:
    sizes = np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1)
    return np.asarray((sizes - 2 * rows @ others.T).clip(0))


def _spread_out(count: int, most: int) -> Array:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def _some_rows(steps: Batch, most: int, exactly: bool = False) -> Batch:
    rows = _spread_out(len(steps), most)
    return steps.rows(np.resize(rows, most) if exactly else rows)


def _stacked(parts: list[Batch]) -> Batch:
    state, successor, done = (
        np.concatenate([getattr(part, role) for part in parts])
        for role in ("state", "next_state", "done")
    )
    return Batch(state, np.zeros((len(done), 0)), successor, done)
