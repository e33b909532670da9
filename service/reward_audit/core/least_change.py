"""The cheapest few changes that meet some linear constraints, by linear programming."""

import numpy as np
from scipy.optimize import linprog

from reward_audit.core.transitions import Array

REWEIGHINGS = 3


def least_change(
    effects: Array, needed: Array, costs: Array, bounds: Array, counted: Array, most: int
) -> Array | None:
    """Find the x of least Σ cost |x| with `effects` x ≥ `needed`. None if there is none.

    `bounds` is (changes, 2). At most `most` of the `counted` changes are made: their costs are
    reweighted toward the few that do most (Candès, Wakin and Boyd, 2008), and the rest dropped.
    """
    if (found := _solved(effects, needed, costs, bounds)) is None or not counted.any():
        return found
    reach = np.abs(effects).max(axis=0)
    for _ in range(REWEIGHINGS):
        done = np.abs(found) * reach
        dearer = np.where(counted, 1 / (done / (done.max() or 1) + 0.05), 1)
        again = _solved(effects, needed, costs * dearer, bounds)
        found = found if again is None else again
    unused = np.flatnonzero(counted)[np.argsort(-(np.abs(found) * reach)[counted])[most:]]
    allowed = bounds.copy()
    allowed[unused] = allowed[counted & (found == 0)] = 0
    return _solved(effects, needed, costs, allowed)


def _solved(effects: Array, needed: Array, costs: Array, bounds: Array) -> Array | None:
    """As x = up - down, with each change and each constraint in units that the solver can bear."""
    unit = np.abs(effects).max(axis=0, initial=0).clip(1e-12)
    size = float(np.abs(needed).max(initial=0)) or 1.0
    scaled, prices = effects / unit, costs / unit
    limits = bounds * unit[:, None] / size
    answer = linprog(
        np.tile(prices / (np.median(prices) or 1), 2),
        -np.hstack([scaled, -scaled]),
        -needed / size,
        bounds=np.vstack([limits.clip(min=0), -limits[:, ::-1].clip(max=0)]),
    )
    if not answer.success:
        return None
    up, down = answer.x.reshape(2, -1)
    return np.asarray(np.where(np.abs(up - down) > 1e-7, up - down, 0) * size / unit)
