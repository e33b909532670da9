"""Choose reward features from demonstrations alone (Baimukashev et al., CoRL 2024).

Under maximum entropy a trajectory's log-probability is its return less a constant, so a feature
whose sum follows the log-probability is likely a term of the reward.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from reward_audit.core.demonstrations.candidates import FAMILIES, Block, Windows
from reward_audit.core.demonstrations.density import Likelihood, step_log_probabilities
from reward_audit.core.demonstrations.scores import SCORES
from reward_audit.core.errors import InputError
from reward_audit.core.formulas.features import Feature, Monomial, evaluate
from reward_audit.core.transitions import Array, Episodes, Progress, columns, ignore_progress

MAX_TRANSITIONS = 1_000_000  # The exact density takes time quadratic in them.
MAX_COLUMNS = 1000
MIN_DEMONSTRATIONS = 3
MIN_WINDOWS = 30
FOLDS = 10
SPANNED = 0.95  # A candidate is redundant once the chosen ones explain this much of it.
SPAN_SAMPLE = 5000


@dataclass(frozen=True)
class SelectionSettings:
    count: int = 10
    family: str = "polynomial"
    degree: int = 3
    score: str = "f_test"
    likelihood: Likelihood = "transitions"
    window: int = 20
    seed: int = 0


@dataclass(frozen=True)
class Selected:
    feature: Feature
    score: float
    stability: float


@dataclass(frozen=True)
class Selection:
    features: tuple[Selected, ...]
    candidates: int
    windows: int
    constant_columns: tuple[int, ...]
    short_episodes: int


def window_rows(data: Episodes, length: int) -> Array:
    """Rows of equal windows, as (windows, length).

    Over whole episodes one early ending would turn log-probability into a measure of length.
    """
    step = data.step
    starts = np.flatnonzero((step % length == 0) & (step + length <= data.lengths[data.episode]))
    return starts[:, None] + np.arange(length)


def select_features(
    data: Episodes,
    settings: SelectionSettings,
    device: torch.device,
    progress: Progress = ignore_progress,
) -> Selection:
    """The candidates that are most often among the best over folds, none spanned by the rest."""
    rows, windows = _windows(data, settings.window, device)
    states = columns(data.state)

    def blocks() -> Iterator[Block]:
        rng = np.random.default_rng(settings.seed)
        return FAMILIES[settings.family](windows, settings.degree, rng)

    next(blocks())  # Refuse too many candidates before the slow part.
    first, steps = step_log_probabilities(
        data, settings.likelihood, device, lambda done: progress(0.9 * done)
    )
    start = first[rows[:, 0]] if settings.likelihood == "transitions" else 0.0
    target = torch.as_tensor(start + steps[rows].sum(axis=1), device=device)

    rng = np.random.default_rng(settings.seed)
    episodes, episode = np.unique(data.episode[rows[:, 0]], return_inverse=True)
    fold = (rng.permutation(len(episodes)) % FOLDS)[episode]
    kept = [torch.as_tensor(fold != k, device=device) for k in np.unique(fold)]
    candidates: list[Feature] = []
    scored = []
    for features, sums in blocks():
        candidates += features
        scored.append(torch.stack([SCORES[settings.score](sums[k], target[k]) for k in kept]))
    scores = torch.cat(scored, dim=1).cpu().numpy()

    sample = states[rng.permutation(len(states))[:SPAN_SAMPLE]]
    votes = np.zeros(len(candidates))
    for fold_scores in scores:
        votes[independent(candidates, _best_first(fold_scores), sample, settings.count)] += 1
    mean = scores.mean(axis=0)
    by_score = _best_first(mean)
    order = by_score[np.argsort(-votes[by_score], kind="stable")]
    chosen = independent(candidates, order, sample, settings.count)
    selected = [Selected(candidates[i], float(mean[i]), votes[i] / len(scores)) for i in chosen]
    return _selection(selected, len(candidates), data, windows)


def baseline(
    data: Episodes, settings: SelectionSettings, kind: str, device: torch.device
) -> Selection:
    """What to compare a selection with: every column as it is, or candidates drawn at random."""
    _, windows = _windows(data, settings.window, device)
    rng = np.random.default_rng(settings.seed)
    candidates: list[Feature] = [Monomial((i,)) for i in windows.variables]
    order, count = np.arange(len(candidates)), len(candidates)
    if kind == "random":
        blocks = FAMILIES[settings.family](windows, settings.degree, rng)
        candidates = [feature for features, _ in blocks for feature in features]
        order, count = rng.permutation(len(candidates)), settings.count
    sample = columns(data.state)[rng.permutation(len(data))[:SPAN_SAMPLE]]
    chosen = [Selected(candidates[i], 0, 0) for i in independent(candidates, order, sample, count)]
    return _selection(chosen, len(candidates), data, windows)


def _windows(data: Episodes, length: int, device: torch.device) -> tuple[Array, Windows]:
    rows = window_rows(data, length)
    _require_enough(data, rows, length)
    states = columns(data.state)
    varies = np.ptp(states[rows.ravel()], axis=0) > 0
    if not varies.any():
        raise InputError(
            "invalid_dataset", "Every observation column is constant: there is nothing to select."
        )
    return rows, Windows(
        torch.as_tensor(states[:, varies][rows], dtype=torch.float64, device=device),
        tuple(np.flatnonzero(varies).tolist()),
    )


def _selection(
    selected: list[Selected], candidates: int, data: Episodes, windows: Windows
) -> Selection:
    count, length, _ = windows.states.shape
    constant = sorted(set(range(data.state[0].size)) - set(windows.variables))
    short = int((data.lengths < length).sum())
    return Selection(tuple(selected), candidates, count, tuple(constant), short)


def independent(
    candidates: Sequence[Feature], order: Array, sample: Array, count: int
) -> list[int]:
    """The first `count` of `order` that a constant and those before them do not span."""
    basis = np.full((len(sample), 1), len(sample) ** -0.5)
    chosen: list[int] = []
    for index in order.tolist():
        values = evaluate([candidates[index]], sample)[:, 0]
        rest = values - basis @ (values @ basis)
        spread = np.square(values - values.mean()).sum()
        if rest @ rest > max((1 - SPANNED) * spread, 1e-12 * (values @ values)):
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
            chosen.append(index)
            if len(chosen) == count:
                break
    return chosen


def _best_first(scores: Array) -> Array:
    """Twins, such as cos² and sin², tie but for rounding; the earlier, simpler one goes first."""
    return np.argsort(-np.round(scores / max(scores.max(), 1e-300), 5), kind="stable")


def _require_enough(data: Episodes, rows: Array, window: int) -> None:
    if (width := data.state[0].size) > MAX_COLUMNS:
        raise InputError(
            "limit_exceeded",
            f"The observations have {width:,} columns; feature selection takes at most "
            f"{MAX_COLUMNS:,}. For images, send an embedding or the underlying state.",
        )
    if len(data) > MAX_TRANSITIONS:
        raise InputError(
            "limit_exceeded",
            f"The demonstrations have {len(data):,} steps; feature selection takes at most "
            f"{MAX_TRANSITIONS:,}. Send fewer episodes.",
        )
    usable = int((data.lengths >= window).sum())
    if usable < MIN_DEMONSTRATIONS or len(rows) < MIN_WINDOWS:
        raise InputError(
            "too_few_demonstrations",
            f"Feature selection needs at least {MIN_DEMONSTRATIONS} demonstrations that hold "
            f"{MIN_WINDOWS} windows of {window} steps in all; this dataset has {usable} of that "
            f"length, holding {len(rows)}. Record more, or choose a shorter window.",
        )
