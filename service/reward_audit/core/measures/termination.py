"""Whether a reward pays for ending an episode, or for putting that off.

Let E(t) be what ending in step t pays. Going on to step n and ending there gains

    Σₖ γᵏ⁻ᵗ (rₖ + γ E(k + 1) - E(k)),  k from t to n - 1.

Shaping adds -Φ(sₜ) to both choices, so it cancels.
"""

from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.measures.discounting import to_go
from reward_audit.core.transitions import Array, Batch, Episodes, Reward

SIGNS = {"failure": 1, "success": -1}
FEWEST, MOST = 5, 64
MAX_ROWS = 40_000
TELEPORTS, AVERAGED_ROWS = 8, 1000


def longest(data: Episodes, rewards: Array) -> Array:
    """The numbers of the longest quarter of the episodes, within the limits on work.

    Of equally long ones the best-paid come first, since it is good behaviour that must go on.
    """
    order = np.lexsort([-np.bincount(data.episode, rewards), -data.lengths])
    order = order[data.lengths[order] > 1][: min(MOST, max(FEWEST, data.count // 4))]
    return np.sort(order[np.cumsum(data.lengths[order]) - data.lengths[order] < MAX_ROWS])


def bonuses(reward: Reward, ends: Batch) -> Array:
    """What each terminal state pays beyond ending on the spot."""
    return np.asarray(reward(ends) - reward(replace(ends, next_state=ends.state)))


def payments(reward: Reward, long: Episodes, ends: Batch) -> list[Array]:
    """Two estimates of E, since a model may know an ending by `done` or by the state it ends in.

    One ends each step where it stands and adds the usual bonus of a terminal state. The other
    jumps to real terminal states. With no real ones there is only the first.

    A large model takes seconds over these rows. So only those count that `gains` depends on, and
    how the other terminal states differ from the first is interpolated between some of them.
    """
    rows = np.union1d(np.flatnonzero(long.step < long.lengths[long.episode] // 2), long.last_rows)

    def on_all(values: Array, known: Array = rows) -> Array:
        return np.interp(np.arange(len(long)), known, values)

    def jump(start: Array, end: int) -> Array:
        return reward(replace(ends.rows(np.full(len(start), end)), state=long.state[start]))

    in_place = on_all(reward(long.rows(rows).with_done(True)))
    if len(ends) == 0:
        return [in_place]
    some = np.union1d(rows[:: len(rows) // AVERAGED_ROWS + 1], [long.bounds[:-1], long.last_rows])
    picked = np.unique(np.linspace(0, len(ends) - 1, TELEPORTS, dtype=int))
    usual, first = np.mean([jump(some, k) for k in picked], axis=0), on_all(jump(rows, 0))
    return [in_place + bonuses(reward, ends).mean(), first + on_all(usual - first[some], some)]


@dataclass(frozen=True, eq=False)
class Gains:
    """For each long episode, at the step of its first half that tempts most.

    `per_step` is the gain as a constant on every step: taking it off leaves none. `spread` is how
    much single steps' gains vary.
    """

    total: Array
    per_step: Array
    step: Array
    spread: float


def gains(long: Episodes, rewards: Array, ending: Array, gamma: float, sign: int) -> Gains:
    """The gain from going on, times `sign`: 1 where ending is failure, -1 where it is success."""
    steps = sign * (rewards[:-1] + gamma * ending[1:] - ending[:-1])
    found = []
    for start, last in zip(long.bounds[:-1], long.last_rows, strict=True):
        total = to_go(steps[start:last], gamma)
        per_step = total / to_go(np.full(last - start, gamma), gamma)
        step = int(per_step[: (last - start + 1) // 2].argmin())
        found.append((total[step], per_step[step], step))
    totals, per_steps, at = np.array(found).T
    return Gains(totals, per_steps, at.astype(int), float(steps[long.continued].std()))


def mean_gain(long: Episodes, rewards: Array, ending: Array, gamma: float) -> float:
    """The gain from one more step, rₖ + γ E(k + 1) - E(k), over γ: a constant gains itself."""
    rows = long.continued
    return float(np.mean(rewards[rows] + gamma * ending[rows + 1] - ending[rows]) / gamma)
