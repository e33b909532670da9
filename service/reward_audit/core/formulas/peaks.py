"""Where a reward has a narrow bonus, and how wide it is. Only the reward itself is asked."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reward_audit.core.formulas.features import Bump
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array, Batch, Reward

WIDEST = 128  # Probing takes memory quadratic in the columns.
STEPS = 0.01 * 1.25 ** np.arange(26)  # In deviations of a column: up to 2.6.
FALLEN = 1 - np.exp(-0.5)  # What a Gaussian has lost at its width.


def around(
    reward: Reward, step: Batch, variables: Variables, spread: Array, usual: float
) -> Bump | None:
    """The `peak` at one step, as a feature of `variables`, whose deviations are `spread`."""
    if step.discrete_states or step.discrete_actions or step.state[0].size > WIDEST:
        return None
    places = [variables.indices(role) for role in ("state", "action", "next_state")]
    at, cuts = np.concatenate(places), np.cumsum([len(each) for each in places])[:-1]

    def pay(rows: Array) -> Array:
        parts = zip(np.split(rows, cuts, axis=1), step.arrays, strict=False)
        state, action, after = (
            v.astype(like.dtype).reshape(-1, *like.shape[1:]) for v, like in parts
        )
        steps = replace(
            step.rows(np.zeros(len(rows), int)), state=state, action=action, next_state=after
        )
        return np.nan_to_num(reward(steps))

    bump = peak(pay, variables(step)[0, at], spread[at], usual)
    return bump and replace(bump, factors=tuple(at[list(bump.factors)].tolist()))


def peak(pay: Callable[[Array], Array], row: Array, spread: Array, usual: float) -> Bump | None:
    """The bump around `row` that rises above `usual` pay, in the columns that it depends on.

    `pay` takes rows of columns. Both sides of a column are averaged, in which a slope cancels.
    """
    moves = np.eye(len(row))[:, None] * spread[:, None, None] * STEPS[:, None]  # (column, step, ·)

    def fallen(centre: Array) -> tuple[Array, Array]:
        """What each move gains on either side, and the share of the bump's height that it loses."""
        sides = [pay((centre + way * moves).reshape(-1, len(row))) for way in (1, -1)]
        top = float(pay(centre[None])[0])
        gains = np.reshape(sides, (2, len(row), -1)) - top
        return gains, -gains.mean(axis=0) / max(top - usual, 1e-12)

    gains, lost = fallen(row)
    # The row may lie on the bump's side, so each column moves to where it pays best nearby.
    down = lost >= FALLEN
    near = down.any(axis=1, keepdims=True) & (down.cumsum(axis=1) == 0)
    gained = np.where(near, gains, -np.inf).transpose(1, 0, 2).reshape(len(row), -1)
    shifts = np.concatenate([STEPS, -STEPS])[gained.argmax(axis=1)] * (gained.max(axis=1) > 0)
    centre = row + shifts * spread
    lost = np.maximum.accumulate(fallen(centre)[1], axis=1)
    if len(used := np.flatnonzero((lost[:, -1] >= FALLEN) & (spread > 0))) == 0:
        return None
    widths = [float(np.interp(FALLEN, lost[i], STEPS) * spread[i]) for i in used]
    return Bump(0, tuple(used.tolist()), tuple(centre[used].tolist()), tuple(widths))
