"""Features on which demonstrations differ most from other behaviour.

Density finds what varies with log-probability among the demonstrations. What an expert always
does, such as moving forward, hardly varies there, and shows only against a background.
"""

from dataclasses import replace

import numpy as np

from reward_audit.core.demonstrations.selection import (
    FOLDS,
    SPAN_SAMPLE,
    Selected,
    Selection,
    SelectionSettings,
    independent,
)
from reward_audit.core.formulas.features import Monomial
from reward_audit.core.transitions import Array, Episodes, columns


def separation(shown: Array, other: Array) -> Array:
    """For each column, the squared distance between the two means, in pooled deviations."""
    variance = (shown.var(axis=0, dtype=np.float64) + other.var(axis=0, dtype=np.float64)) / 2
    gap = shown.mean(axis=0, dtype=np.float64) - other.mean(axis=0, dtype=np.float64)
    return np.asarray(np.square(gap) / np.where(variance > 0, variance, np.inf))


def with_contrast(
    found: Selection, data: Episodes, background: Episodes, count: int, settings: SelectionSettings
) -> Selection:
    """The selection with up to `count` of its places, and at most half, given to such columns."""
    shown, other = columns(data.state), columns(background.state)
    rng = np.random.default_rng(settings.seed)
    fold = (rng.permutation(data.count) % FOLDS)[data.episode]
    scores = np.array([separation(shown[fold != k], other) for k in np.unique(fold)])
    # Even a column that does not differ is kept: the loop needs it to undo a one-sided term.
    count = min(count, settings.count // 2, shown.shape[1])
    leading = np.argsort(-scores, axis=1)[:, :count]
    mean = scores.mean(axis=0)
    offered = [
        Selected(Monomial((int(i),)), float(mean[i]), float((leading == i).any(axis=1).mean()))
        for i in np.argsort(-mean)[:count]
    ] + list(found.features)
    sample = np.concatenate([v[rng.integers(len(v), size=SPAN_SAMPLE)] for v in (shown, other)])
    features = [each.feature for each in offered]
    kept = independent(features, np.arange(len(offered)), sample, settings.count)
    contrasted = sum(i < count for i in kept)
    return replace(found, features=tuple(offered[i] for i in kept), contrasted=contrasted)
