"""What a report will show: a few episodes, a grid, a map, and transitions that stand out."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import asdict
from scipy.ndimage import binary_dilation

from reward_audit.core.shaping.unshaping import rms
from reward_audit.core.transitions import Array, Episodes, columns
from reward_audit.envs import registry
from reward_audit.evidence.reward import RewardAnalysis
from reward_audit.judges.agreement import Agreement
from reward_audit.presentation.schema import Curves, GridRewards, Pictures, PotentialMaps
from reward_audit_client.resources.audits import Highlight, HighlightKind, Transition

EPISODES, MAX_STEPS = 5, 1000
MAX_TABLE_ROWS = 5000
LATTICE = 48
HIGHLIGHTS, SHOWN_COLUMNS = 5, 32


def pictures(reward: RewardAnalysis, rewards: dict[str, Array]) -> Pictures:
    data, simulator = reward.evidence.given, reward.evidence.simulator
    if isinstance(data, Episodes):
        flat = data.state[0].size == 2 and not data.discrete_states
        return Pictures(curves=_curves(data, rewards), maps=_maps(reward) if flat else None)
    if simulator and simulator.id == registry.GRID:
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


def _maps(reward: RewardAnalysis) -> PotentialMaps:
    evidence = reward.evidence
    states = columns(evidence.sample.data.state)
    counts, *edges = np.histogram2d(states[:, 0], states[:, 1], LATTICE)
    x, y = ((each[1:] + each[:-1]) / 2 for each in edges)
    lattice = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, *evidence.data.state.shape[1:])
    seen = binary_dilation(counts.T > 0)
    values = {}
    for result in reward.simplified:
        phi = result.potential(lattice.astype(states.dtype)).reshape(LATTICE, LATTICE)
        shown = seen & np.isfinite(phi)
        rounded = np.array(_rounded(np.where(shown, phi, 0)), object)
        rounded[~shown] = None
        values[result.cost.name] = rounded.tolist()
    labels = evidence.column_labels.labels(evidence.columns)[:2]
    return PotentialMaps(labels, _rounded(x), _rounded(y), values)


def highlights(reward: RewardAnalysis) -> list[Highlight]:
    """The best and the worst paid."""
    finite = np.flatnonzero(np.isfinite(reward.given))
    order = finite[np.argsort(reward.given[finite], kind="stable")]
    return [*_rows(reward, "highest", order[::-1]), *_rows(reward, "lowest", order)]


def furthest(kind: HighlightKind, agreement: Agreement | None) -> list[Highlight]:
    """The transitions on which a reward is furthest from a judge."""
    if agreement is None or agreement.equivalent:
        return []
    origin, apart = agreement.reward.evidence.origin, agreement.excess
    order = np.argsort(-np.abs(apart), kind="stable")
    order = order[origin[order] >= 0][:HIGHLIGHTS]
    found = list(_rows(agreement.reward, kind, origin[order]))
    # Residuals carry the root of their row's weight.
    own_units = (rms(agreement.ours) or 1) / np.sqrt(agreement.reward.evidence.data.weights)
    for each, row in zip(found, order, strict=True):
        each.expected, each.excess = float(agreement.judge_rewards[row]), float(apart[row])
        each.agreeing = each.reward - float(apart[row] * own_units[row])
    return found


def _rows(reward: RewardAnalysis, kind: HighlightKind, rows: Array) -> Iterator[Highlight]:
    for row in rows[:HIGHLIGHTS].tolist():
        yield Highlight(kind=kind, **asdict(transition(reward, row)))


def transition(reward: RewardAnalysis, row: int) -> Transition:
    data, episodes = reward.evidence.given, reward.evidence.dataset
    return Transition(
        transition=row,
        episode=int(episodes.episode[row]) if episodes else None,
        step=int(episodes.step[row]) if episodes else None,
        reward=float(reward.given[row]),
        done=bool(data.done[row]),
        state=np.ravel(data.state[row])[:SHOWN_COLUMNS].tolist(),
        action=np.ravel(data.action[row])[:SHOWN_COLUMNS].tolist(),
    )
