"""Put each environment's steps one after another, where several were logged side by side."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from reward_audit.core.transitions import Array, columns, is_discrete
from reward_audit.datasets import motion
from reward_audit.datasets.steps import Steps, invalid, number, paired
from reward_audit_client.resources.uploads import Note

MAX_ENVS = 16_384
MAX_COUNTED_ENVS = 256
FEW = 8
PROBES = 48
WINDOW = 64
FLOOR = 0.001  # Added to each misfit, so that perfect fits compare as equal.


def in_order(steps: Steps, notes: list[Note]) -> tuple[Steps, Array]:
    """Sort the steps by environment and episode. Also return the row that each came from."""
    rows = np.arange(len(steps))
    if steps.stated is not None:
        return steps, rows
    steps = _with_lanes(steps, notes)
    env = np.zeros(len(steps), int) if steps.env is None else number(steps.env)
    order = np.argsort(env, kind="stable")
    if steps.episode is not None:
        episode = paired(env, steps.episode)
        order = np.lexsort((episode, env))
        if steps.step is not None:
            step = steps.step.ravel()
            by_step = np.lexsort((step, episode, env))
            # A repeated step means that one label covers several episodes, whose order must stay.
            if ((np.diff(episode[by_step]) != 0) | (np.diff(step[by_step]) != 0)).all():
                order = by_step
    if moved := int((order != rows).sum()):
        notes.append(Note("inferred", moved, f"{moved:,} rows were put in order by episode."))
        steps = steps.with_arrays({name: values[order] for name, values in steps.arrays.items()})
    return steps, order


def _with_lanes(steps: Steps, notes: list[Note]) -> Steps:
    """Fill in `env` from the shape of the arrays, or from rows that take turns."""
    rows = np.arange(len(steps))
    if steps.stacked:
        count = steps.stacked
        lane = rows % count if _time_is_first(steps, count) else rows // count
    elif (count := _turns(steps)) > 1 and _labels_agree(steps.episode, count):
        lane = rows % count
    else:
        return _with_chains(steps)
    count = int(lane.max()) + 1
    notes.append(Note("inferred", count, f"The rows are those of {count:,} environments."))
    return replace(steps, env=lane if steps.env is None else paired(steps.env, lane), whole=False)


def _with_chains(steps: Steps) -> Steps:
    """Environments that report in no fixed order are told apart by where each s' turns up again."""
    state, following, count = steps.observations, steps.next_observations, len(steps)
    if steps.episode is not None or steps.env is not None or motion.is_countable(state):
        return steps
    if following is None:
        if count >= 4 * WINDOW and _Misfit(steps).is_jumbled():
            raise invalid(
                "Each row's observation continues one that is some rows back, not the row before: "
                "several environments seem to be logged in no fixed order. Add an `env` or "
                "`episode` column, or `next_observations`."
            )
        return steps
    if count < 2 or motion.same(following[:-1], state[1:]).mean() > 0.7:
        return steps
    keys, first, uses = np.unique(motion.identities(state), return_index=True, return_counts=True)
    wanted = motion.identities(following)
    at = np.searchsorted(keys, wanted) % len(keys)
    linked = np.flatnonzero((keys[at] == wanted) & (uses[at] == 1) & (first[at] > np.arange(count)))
    if np.isin(np.flatnonzero(~steps.flagged), linked).sum() < 0.8 * np.sum(~steps.flagged):
        return steps
    links = sparse.coo_array((np.ones(len(linked)), (linked, first[at[linked]])), (count, count))
    return replace(steps, env=sparse.csgraph.connected_components(links, directed=False)[1])


def _time_is_first(steps: Steps, count: int) -> bool:
    """States drift apart along time, and are as far from one environment as from the next."""
    if len(steps) <= 2 * count + 1:
        return False
    misfit = _Misfit(steps)
    return misfit(count) * misfit(2) <= misfit(1) * misfit(2 * count)


def _turns(steps: Steps) -> int:
    """How many environments take turns, row by row."""
    most = min(MAX_ENVS, len(steps) // 4)
    if most < 2 or steps.whole or (steps.env is not None and steps.env[0] != steps.env[1]):
        return 1
    misfit = _Misfit(steps)
    if (direct := misfit(1)) <= 2 * FLOOR:
        return 1
    smooth = direct < 0.8 * misfit(2)
    misfits = {lag: misfit(lag) for lag in misfit.likely_lags(most, smooth)}
    best = min(misfits.values(), default=direct)
    if best >= (0.4 if smooth else 0.75) * direct:
        return 1
    return min(lag for lag, each in misfits.items() if each <= 1.05 * best)


def _labels_agree(episode: Array | None, count: int) -> bool:
    """Each episode stays with one environment, or each environment counts its own episodes."""
    if episode is None or len(np.unique(episode[:count])) == 1:
        return True
    labels = number(episode)
    return bool(paired(labels, np.arange(len(labels)) % count).max() == labels.max())


class _Misfit:
    """How badly a row is followed by the one `lag` rows on."""

    def __init__(self, steps: Steps) -> None:
        self._steps, self._state = steps, steps.observations
        self._going = np.flatnonzero(~steps.flagged)
        self._countable = motion.is_countable(self._state)

    def __call__(self, lag: int) -> float:
        rows = motion.spread(self._going[self._going < len(self._state) - lag], 2000)
        if len(rows) < 2:
            return 1.0
        if self._state[0].size > 1000:
            rows = motion.spread(rows, 200)
        state, later = self._state[rows], self._state[rows + lag]
        if (following := self._steps.next_observations) is not None:
            return 1 + FLOOR - float(motion.same(following[rows], later).mean())
        if len(rows) < 2 * motion.MIN_ROWS:
            return 1.0
        if self._countable:
            action = self._steps.actions[rows]
            given = [state, action] if is_discrete(action) else [state]
            return _entropy(*given, later) - _entropy(*given) + FLOOR
        fit = motion.FittedMotion(state, self._steps.actions[rows], later, np.ones(len(rows), bool))
        errors = np.abs(fit.errors(np.arange(len(rows)))) / fit.scale
        return float(np.median(errors.mean(axis=1))) + FLOOR

    def likely_lags(self, most: int, smooth: bool) -> list[int]:
        """The lags up to `most` that are worth a fit. `smooth` if lag 1 fits better than lag 2."""
        if self._countable:
            return [] if smooth else list(range(2, min(most, MAX_COUNTED_ENVS) + 1))
        distance, bend = self._gaps(most)
        lags = {
            *range(2, min(most, FEW) + 1),
            *(2 + int(each[1:].argmin()) for each in (distance, bend)),
        }
        # Smooth rows that come back to where they were are one environment's like episodes.
        return [
            lag for lag in lags if not (smooth and lag > FEW and distance[lag - 1] < distance[0])
        ]

    def is_jumbled(self) -> bool:
        """Whether rows are unlike the next one, and yet very like one that comes soon after."""
        if self(1) < max(0.2, 0.8 * self(2)):
            return False
        state, picked = columns(self._state), motion.varying_columns(self._state)
        rows = motion.spread(np.arange(len(state) - WINDOW), 4 * PROBES)
        windows = state[(rows[:, None] + np.arange(WINDOW))[..., None], picked]
        windows = windows / (windows.std(axis=(0, 1)) + 1e-12)
        own, other = (
            np.abs(each[:, 1:] - windows[:, :1]).mean(axis=2)
            for each in (windows, np.roll(windows, len(rows) // 2, axis=0))
        )
        nearest = np.median(own.min(axis=1))
        return bool(nearest < min(np.median(other.min(axis=1)) / 2, np.median(own[:, 0]) / 4))

    def _gaps(self, most: int) -> Array:
        """For each lag from 1, the median first and second difference of the states."""
        state, picked = columns(self._state), motion.varying_columns(self._state)
        scale = state[np.ix_(motion.spread(np.arange(len(state))), picked)].std(axis=0) + 1e-12
        following = self._steps.next_observations
        gaps = []
        for row in motion.spread(np.arange(len(state) - 2 * most), PROBES):
            ahead = state[row : row + 2 * most + 1, picked] / scale
            here = ahead[0] if following is None else columns(following)[row, picked] / scale
            one, two = ahead[1 : most + 1], ahead[2::2]
            gaps.append(np.abs([one - here, ahead[0] - 2 * one + two]).mean(axis=2))
        return np.asarray(np.median(gaps, axis=0))


def _entropy(*arrays: Array) -> float:
    values = np.hstack([columns(each) for each in arrays])
    shares = np.unique(motion.identities(values), return_counts=True)[1] / len(values)
    return float(-shares @ np.log(shares))
