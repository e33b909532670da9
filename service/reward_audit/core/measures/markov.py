"""Whether chance alone decides where an action leads, or something that the state leaves out."""

from collections.abc import Iterator

import numpy as np
import scipy

from reward_audit.core.transitions import Array, Episodes, Table


def depends_on_history(table: Table, walks: Episodes, level: float) -> bool:
    """`walks` are episodes on `table`, whose `action` is the number of the row that was taken.

    Were the state Markov, no fact about an episode's past would make a row likelier.
    """
    rows = walks.action
    steps = np.flatnonzero(np.bincount(table.choice)[table.choice[rows]] > 1)
    if len(steps) == 0:
        return False
    tails = []
    for history in _histories(table, walks, steps):
        span = int(history.max()) + 1
        cells, seen = np.unique(rows[steps] * span + history, return_counts=True)
        groups, tries = np.unique(table.choice[rows[steps]] * span + history, return_counts=True)
        row = cells // span
        group = groups.searchsorted(table.choice[row] * span + cells % span)
        tails.append(scipy.stats.binom.sf(seen - 1, tries[group], table.probability[row]))
    return _is_surprising(np.concatenate(tails), level)


def agrees(table: Table, chances: Array, counts: Array, level: float) -> bool:
    """Whether no row was taken too often for these chances."""
    tries = np.bincount(table.choice, counts)[table.choice]
    return not _is_surprising(scipy.stats.binom.sf(counts - 1, tries, chances.clip(max=1)), level)


def _is_surprising(tails: Array, level: float) -> bool:
    """With Bonferroni's correction."""
    return bool(tails.min() * len(tails) < level)


def _histories(table: Table, walks: Episodes, steps: Array) -> Iterator[Array]:
    """Facts about what came before each of `steps` in its episode, as numbers from 0."""
    rows, episode, time = walks.action, walks.episode, walks.step
    yield time[steps]
    yield np.where(time > 0, np.roll(rows, 1) + 1, 0)[steps]

    choices = episode * table.states * table.actions + table.choice[rows]
    order = np.argsort(choices, kind="stable")
    repeats, last_outcome = np.zeros((2, len(rows)), int)
    repeats[order] = np.arange(len(rows)) - choices[order].searchsorted(choices[order])
    last_outcome[order] = np.roll(rows[order], 1) + 1
    yield repeats[steps]
    yield (last_outcome * (repeats > 0))[steps]

    for state in np.unique(walks.state):  # Whether it was visited, as to pick up a key.
        visits = np.flatnonzero(walks.state == state)
        first = np.full(walks.count, len(rows))
        np.minimum.at(first, episode[visits], visits)
        yield (first[episode[steps]] < steps).astype(int)
