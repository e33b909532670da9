"""How the states of a recording move in its ordinary steps, so that other moves stand out."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np

from reward_audit.core.transitions import Array, columns, is_discrete

CHUNK = 32_768
FIT_ROWS = 4000
MIN_ROWS = 30
MAX_COLUMNS = 64
MAX_QUADRATIC = 10  # Inputs, beyond which the fit is linear.
MAX_LEVELS = 64
JUMP = 3.0  # In units of surprise, in which nine ordinary steps in ten stay below 1.
ODD = 1.5


def spread(rows: Array, count: int = FIT_ROWS) -> Array:
    """Sample at most `count` of the rows, at random since a stride could match a period."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]


def in_chunks(function: Callable[[Array], Array], rows: Array, size: int = CHUNK) -> Array:
    return np.concatenate([function(rows[i : i + size]) for i in range(0, len(rows) or 1, size)])


def same(a: Array, b: Array) -> Array:
    """Which rows are equal, but for the rounding of a float32 or of a short decimal."""

    def equal(rows: Array) -> Array:
        x, y = a[rows], b[rows]
        close = np.isclose(x, y, rtol=1e-5, atol=1e-8) if a.dtype.kind == "f" else x == y
        return np.asarray(close.all(axis=tuple(range(1, close.ndim))))

    return in_chunks(equal, np.arange(len(a)), _rows_per_chunk(a))


def identities(state: Array) -> Array:
    """A 64-bit hash of each row."""
    weights = np.random.default_rng(0).integers(2**63, size=state[0].size, dtype=np.uint64) | 1

    def hashed(rows: Array) -> Array:
        bits = (columns(state[rows]).astype(np.float64) + 0.0).view(np.uint64)
        return np.asarray(((bits ^ (bits >> 32)) * weights).sum(axis=1))

    return in_chunks(hashed, np.arange(len(state)), _rows_per_chunk(state))


def is_countable(state: Array) -> bool:
    """Whether the same few states recur, as in a grid, however they are written."""
    if is_discrete(state):
        return True
    sample = _sample(state)
    levels = (np.diff(np.sort(sample, axis=0), axis=0) != 0).sum(axis=0)
    return bool(levels.max() < MAX_LEVELS and 3 * len(set(identities(sample))) < len(sample))


def varying_columns(state: Array) -> Array:
    """Choose the columns of the state that usually vary.

    Contact forces, which mostly rest, would drown the others.
    """
    sample = _sample(state)
    active = np.mean(sample != np.median(sample, axis=0), axis=0)
    chosen = active > (0.5 if np.sum(active > 0.5) >= 8 else 0)
    return spread(np.flatnonzero(chosen), MAX_COLUMNS) if chosen.any() else np.zeros(1, int)


def _sample(state: Array) -> Array:
    return columns(state[spread(np.arange(len(state)), min(FIT_ROWS, _rows_per_chunk(state)))])


def _rows_per_chunk(values: Array) -> int:
    return max(MIN_ROWS, CHUNK * MAX_COLUMNS // int(np.prod(values.shape[1:])))


class CountedMotion:
    """Countable states. A move surprises if no other ordinary step makes it."""

    def __init__(self, state: Array, successor: Array, ordinary: Array) -> None:
        self._state, self._successor = identities(state), identities(successor)
        new = _unseen(self._state * 3 + self._successor**2, ordinary)
        if new[ordinary].mean() > 0.1:
            # Too many states for each move to recur, but the same displacements do.
            new &= _unseen(identities(successor - state), ordinary)
        self.surprise = new * 0.5 / max(new[ordinary].mean(), 0.05)

    def gathering(self, rows: Array) -> float:
        """Large if steps from several states all lead to the state that the file starts in."""
        several = len(rows) >= 8 and len(set(self._state[rows])) > 1
        return 100.0 if several and self.restarts(rows, np.zeros(1, int)) else 0.0

    def goes_on(self, rows: Array, starts: Array) -> bool:
        """Whether the steps lead to a few states in which episodes do not start."""
        landed, begun = self._successor[rows], self._state[starts]
        if np.isin(rows + 1, rows).mean() > 0.5:
            return bool(np.mean(landed == self._state[rows]) > 0.5) or _apart(landed, begun, 1)
        return _apart(landed, begun, 3)

    def restarts(self, rows: Array, starts: Array) -> bool:
        """Whether the steps lead back to the one state in which episodes start."""
        return len(set(self._successor[rows]) | set(self._state[starts])) == 1

    def starts_later(self, rows: Array) -> bool:
        """Whether episodes start after the steps at `rows`, rather than with them."""
        here, there = self._state[rows], self._successor[rows]
        now, later = (np.sum(each == self._state[0]) for each in (here, there))
        return bool(later > now if later or now else 2 * len(set(here)) < len(set(there)))


def _unseen(keys: Array, ordinary: Array) -> Array:
    kinds = np.unique(keys, return_inverse=True)[1]
    return np.asarray(np.bincount(kinds, ordinary)[kinds] == ordinary)


def _apart(landed: Array, begun: Array, least: float) -> bool:
    """Two draws of `landed` coincide far more often than one of it and one of `begun`."""
    values, counts = np.unique(landed, return_counts=True)
    within = np.sum(counts * (counts - 1)) / max(1, len(landed) * (len(landed) - 1))
    at = np.searchsorted(values, begun) % len(values)
    across = np.mean(counts[at] * (values[at] == begun)) / len(landed)
    return bool(within * len(begun) >= least and across < within / 4)


class FittedMotion:
    """Other states. s' - s is fitted to s and a, and a step surprises by its error.

    The fit is least squares, reweighted so that resets among the ordinary steps do not bend it.
    """

    def __init__(self, state: Array, action: Array, successor: Array, ordinary: Array) -> None:
        self._state, self._action, self._successor = map(columns, (state, action, successor))
        self._picked = varying_columns(state)
        rows = spread(np.flatnonzero(ordinary))
        self.states = self.state(rows)
        self.scale = self.states.std(axis=0) + 1e-12
        self._choices = np.unique(action[rows])[1:MAX_LEVELS] if is_discrete(action) else None
        self._periods = _periods(self.states, self.successor(rows))
        inputs = self._inputs(rows)
        self._centre, self._width = inputs.mean(axis=0), inputs.std(axis=0) + 1e-12
        self._degree = _degree(*inputs.shape)
        moves, floor = self.moves(rows), 1e-3 * self.scale
        self.usual_move = np.maximum(np.quantile(np.abs(moves), 0.9, axis=0), floor)
        self._weights = _robust_fit(self._features(rows), moves, floor)
        self.usual_error = np.maximum(np.quantile(np.abs(self.errors(rows)), 0.9, axis=0), floor)
        sizes = np.sqrt(np.mean((self.errors(rows) / self.usual_error) ** 2, axis=1))
        self._unit = self.usual_error * max(1.0, float(np.quantile(sizes, 0.9)))

    @cached_property
    def surprise(self) -> Array:
        rows = np.arange(len(self._state))
        return in_chunks(lambda at: self._size(self.errors(at)), rows)

    def state(self, rows: Array) -> Array:
        return np.asarray(self._state[np.ix_(rows, self._picked)], np.float64)

    def successor(self, rows: Array) -> Array:
        return np.asarray(self._successor[np.ix_(rows, self._picked)], np.float64)

    def moves(self, rows: Array) -> Array:
        """s' - s, the short way round in columns that wrap."""
        moves = self.successor(rows) - self.state(rows)
        return np.asarray(
            moves - self._periods * np.sign(moves) * (np.abs(moves) > self._periods / 2)
        )

    def errors(self, rows: Array) -> Array:
        return np.asarray(self.moves(rows) - self._features(rows) @ self._weights)

    def gathering(self, rows: Array) -> float:
        """How many times closer to each other the states are after these steps than before."""
        if len(rows) < 5:
            return 0.0
        before, after = (
            np.mean(np.abs(each - np.median(each, axis=0)) / self.scale)
            for each in (self.state(spread(rows)), self.successor(spread(rows)))
        )
        return float(before / (after + 0.01))

    def goes_on(self, rows: Array, starts: Array) -> bool:
        """Whether the steps are ordinary, where a move to any other state would not be."""
        elsewhere = self._size(self.states - np.roll(self.states, len(self.states) // 3, axis=0))
        stands_out = np.median(elsewhere) > JUMP
        return bool(stands_out and max(np.median(self.surprise[rows]), self.gathering(rows)) < ODD)

    def starts_later(self, rows: Array) -> bool:
        """Whether episodes start after the steps at `rows`, rather than with them."""
        first = self.state(np.zeros(1, int))
        now, later = (
            np.median(np.abs((each - first) / self.scale).mean(axis=1))
            for each in (self.state(spread(rows)), self.successor(spread(rows)))
        )
        return bool(later < now / 2)

    def _size(self, errors: Array) -> Array:
        return np.asarray(np.sqrt(np.mean((errors / self._unit).clip(-100, 100) ** 2, 1)))

    def _inputs(self, rows: Array) -> Array:
        action = self._action[rows, :MAX_COLUMNS]
        return np.hstack(
            [self.state(rows), action if self._choices is None else action == self._choices]
        )

    def _features(self, rows: Array) -> Array:
        z = (self._inputs(rows) - self._centre) / self._width
        left, right = np.triu_indices(z.shape[1] if self._degree == 2 else 0)
        terms = [np.ones((len(z), 1)), z, z[:, left] * z[:, right]]
        return np.hstack(terms[: self._degree + 1])


Motion: TypeAlias = CountedMotion | FittedMotion


def learn(state: Array, action: Array, successor: Array, ordinary: Array) -> Motion | None:
    """Learn how states move from the `ordinary` rows. None if they are too few to judge by."""
    if ordinary.sum() < MIN_ROWS:
        return None
    if is_countable(state):
        return CountedMotion(state, successor, ordinary)
    return FittedMotion(state, action, successor, ordinary)


def _degree(rows: int, inputs: int) -> int:
    """The richest polynomial that has ten rows for each of its terms."""
    if inputs <= MAX_QUADRATIC and rows >= 5 * (inputs + 1) * (inputs + 2):
        return 2
    return int(rows >= 10 * (inputs + 1))


def _periods(state: Array, successor: Array) -> Array:
    """The range of each column whose long moves all lead from one of its ends to the other."""
    span, moves = np.ptp(np.vstack([state, successor]), axis=0), np.abs(successor - state)
    long = moves > span / 2
    short_way = span - moves < np.minimum(3 * np.quantile(moves, 0.9, axis=0), span / 4)
    wraps = long.any(axis=0) & ((long & short_way).sum(axis=0) >= 0.6 * long.sum(axis=0))
    return np.where(wraps, span, 0.0)


def _robust_fit(features: Array, targets: Array, floor: Array) -> Array:
    """Cauchy weights by row, starting from the size of the targets themselves."""
    errors = targets - np.median(targets, axis=0)
    for _ in range(5):
        scale = np.maximum(np.quantile(np.abs(errors), 0.75, axis=0), floor)
        weighted = features.T / (1 + np.mean((errors / scale) ** 2, axis=1))
        gram = weighted @ features + 1e-6 * np.eye(features.shape[1])
        weights = np.linalg.solve(gram, weighted @ targets)
        errors = targets - features @ weights
    return np.asarray(weights)
