"""Find what a recording does between episodes: junk rows, borrowed states, unmarked resets."""

from typing import Any

import numpy as np

from reward_audit.core.transitions import Array, columns, is_discrete

CHUNK = 65_536
NEARLY_ALL = 0.9


def same(a: Array, b: Array) -> Array:
    """Which rows are equal, but for the rounding of a float32 or of a short decimal."""
    parts: list[Any] = [np.zeros(0, bool)]
    for i in range(0, len(a), CHUNK):
        x, y = columns(a[i : i + CHUNK]), columns(b[i : i + CHUNK])
        equal = np.array_equal(x, y) or a.dtype.kind != "f"
        parts.append((x == y if equal else np.isclose(x, y, rtol=1e-5, atol=1e-8)).all(axis=1))
    return np.concatenate(parts)


def _step_sizes(state: Array, successor: Array, *rows: Array) -> list[float]:
    """The median size of the steps at each set of rows, where a typical step is about 1."""

    def moves(at: Array) -> Array:
        at = at[:: len(at) // 2000 + 1]
        return np.abs(columns(successor[at]).astype(np.float64) - columns(state[at]))

    typical = moves(np.arange(len(state))).mean(axis=0) + 1e-30
    return [float(np.median((moves(at) / typical).mean(axis=1))) for at in rows]


def after_ends(
    state: Array, successor: Array, rewards: Array | None, ends: Array
) -> tuple[Array, Array]:
    """Autoreset rows, and last steps whose s' is really the next episode's first state.

    Either way the row after an end starts where that end stopped. Gymnasium's vector environments
    then pay nothing and jump to the new start; Stable-Baselines3's jump in the last step itself.
    """
    none = np.zeros(0, int)
    last = np.flatnonzero(ends[:-1])
    linked = last[same(successor[last], state[last + 1])]
    if len(linked) < max(3 if is_discrete(state) else 1, NEARLY_ALL * len(last)):
        return none, none
    unpaid = rewards is None or not rewards[linked + 1].any()
    if is_discrete(state):
        starts = np.isin(successor[linked], state[:1]).all()
        return (linked + 1, none) if unpaid and not starts else (none, linked)
    at_end, after = _step_sizes(state, successor, linked, linked + 1)
    if unpaid and after > at_end and not ends[linked + 1].any():
        return linked + 1, none
    return none, linked if at_end > 2.5 else none


def unpaid_after_ends(rewards: Array | None, ends: Array) -> Array:
    """Autoreset rows where there are no next observations: only their zero reward shows them."""
    after = np.flatnonzero(ends[:-1]) + 1
    if rewards is None or rewards[after].any() or np.mean(np.delete(rewards, after) == 0) > 0.01:
        return after[:0]
    return after


def resets(state: Array) -> Array:
    """Rows after which several columns leap at once, as they do in a reset and not in a step."""
    if state.dtype.kind != "f" or len(state) < 50:
        return np.zeros(0, int)
    moves = np.abs(np.diff(columns(state), axis=0))
    usual = np.quantile(moves[:: len(moves) // 100_000 + 1], 0.98, axis=0)
    leaps = ((moves > 6 * usual) & (usual > 0)).sum(axis=1)
    return np.flatnonzero(leaps >= min(2, max(1, moves.shape[1] - 1)))
