"""What a report will show: a few episodes, a grid, a map, and transitions that stand out."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import binary_dilation

from reward_audit import environments
from reward_audit.audits.subject import Subject, Yardstick
from reward_audit.core.transitions import Array, Episodes, Table, columns
from reward_audit.pictures import Curves, GridRewards, Pictures, PotentialMaps
from reward_audit_client.resources.audits import Highlight, HighlightKind

EPISODES, MAX_STEPS = 5, 1000
MAX_TABLE_ROWS = 5000
LATTICE = 48
HIGHLIGHTS, SHOWN_COLUMNS = 5, 32


def pictures(subject: Subject, rewards: dict[str, Array]) -> Pictures:
    data = subject.data
    if isinstance(data, Episodes):
        flat = data.state[0].size == 2 and not data.discrete_states
        return Pictures(curves=_curves(data, rewards), maps=_maps(subject) if flat else None)
    if subject.simulator and subject.simulator.id == environments.GRID:
        by_choice = {name: _rounded(data.expected(values)) for name, values in rewards.items()}
        return Pictures(grid=GridRewards(round(data.states**0.5), by_choice))
    shown = {name: _rounded(values[:MAX_TABLE_ROWS]) for name, values in rewards.items()}
    return Pictures(curves=Curves([], list(range(len(shown["original"]))), [], shown))


def _rounded(values: Array) -> list:  # type: ignore[type-arg]
    digits = 5 - int(np.log10(np.abs(values).max() or 1))
    return list(np.round(values, digits).tolist())


def _curves(data: Episodes, rewards: dict[str, Array]) -> Curves:
    """From the shortest to the longest, so that endings show; then from worst paid to best."""
    order = np.lexsort((np.bincount(data.episode, rewards["original"]), data.lengths))
    chosen = order[np.unique(np.linspace(0, data.count - 1, EPISODES, dtype=int))]
    lengths = np.minimum(data.lengths[chosen], MAX_STEPS)
    rows = np.concatenate(
        [data.bounds[k] + np.arange(n) for k, n in zip(chosen, lengths, strict=True)]
    )
    shown = {name: _rounded(values[rows]) for name, values in rewards.items()}
    starts = np.cumsum(lengths) - lengths
    return Curves(chosen.tolist(), data.step[rows].tolist(), starts.tolist(), shown)


def _maps(subject: Subject) -> PotentialMaps:
    states = columns(subject.sample.data.state)
    counts, *edges = np.histogram2d(states[:, 0], states[:, 1], LATTICE)
    x, y = ((each[1:] + each[:-1]) / 2 for each in edges)
    lattice = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, *subject.data.state.shape[1:])
    seen = binary_dilation(counts.T > 0)
    values = {}
    for result in subject.simplified:
        phi = result.potential(lattice.astype(states.dtype)).reshape(LATTICE, LATTICE)
        shown = seen & np.isfinite(phi)
        rounded = np.array(_rounded(np.where(shown, phi, 0)), object)
        rounded[~shown] = None
        values[result.cost.name] = rounded.tolist()
    labels = subject.naming.labels(subject.columns)[:2]
    return PotentialMaps(labels, _rounded(x), _rounded(y), values)


def highlights(subject: Subject, compared: bool) -> list[Highlight]:
    """The best and worst paid and, if `compared`, the furthest from the reference and the log."""
    rewards = subject.rewards
    finite = np.flatnonzero(np.isfinite(rewards))
    order = finite[np.argsort(rewards[finite], kind="stable")]
    found = [*_rows(subject, "highest", order[::-1]), *_rows(subject, "lowest", order)]
    if compared and subject.compared and not subject.compared.equivalent:
        found += _furthest(subject, "reference", subject.compared)
    if compared and subject.log and not subject.log.equivalent:
        found += _furthest(subject, "log", subject.log)
    return found


def _furthest(subject: Subject, kind: HighlightKind, yardstick: Yardstick) -> list[Highlight]:
    origin, apart = subject.sample.origin, yardstick.excess
    order = np.argsort(-np.abs(apart), kind="stable")
    order = order[origin[order] >= 0][:HIGHLIGHTS]
    found = list(_rows(subject, kind, origin[order]))
    for each, row in zip(found, order, strict=True):
        each.expected, each.excess = float(yardstick.values[row]), float(apart[row])
    return found


def _rows(subject: Subject, kind: HighlightKind, rows: Array) -> Iterator[Highlight]:
    data = subject.data
    for row in rows[:HIGHLIGHTS].tolist():
        yield Highlight(
            kind=kind,
            transition=row,
            episode=None if isinstance(data, Table) else int(data.episode[row]),
            step=None if isinstance(data, Table) else int(data.step[row]),
            reward=float(subject.rewards[row]),
            done=bool(data.done[row]),
            state=np.ravel(data.state[row])[:SHOWN_COLUMNS].tolist(),
            action=np.ravel(data.action[row])[:SHOWN_COLUMNS].tolist(),
        )
