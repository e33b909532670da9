"""New weights for a reward that leads to something poor: safe, and near to those that it has."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reward_audit.audit.weights.pricing import Pricing, Threat, angle, with_weight
from reward_audit.audit.weights.ranges import rounded, safe_range
from reward_audit.core.transitions import Array
from reward_audit.models.own_reward import REMAINDER


def new_weights(pricing: Pricing, tried: Sequence[Array] = ()) -> Array | None:
    """Choose a weight for each term. None if none will do, or those that it has are safe.

    Those that change are rounded, and the outcome is good under exactly these. `tried` are earlier
    answers that an audit did not pass: each puts the next answer further inside its ranges.
    """
    terms, room = pricing.terms, pricing.settings.room
    if not pricing.can_be_good or pricing.threat(terms.weights) is None:
        return None
    # What the terms leave of a reward has no weight in any config.
    free = [k for k, name in enumerate(terms.names) if name != REMAINDER]
    ranges = {k: found for k in free if (found := safe_range(pricing, k))}
    limits = {k: (low.weight, high.weight) for k, (low, high) in ranges.items()}
    for factor in (*room ** np.arange(len(tried) + 1, 0, -1), np.sqrt(room)):
        proposals = [*_one_changed(terms.weights, limits, factor), _cut_back(pricing, free, factor)]
        safe = [each for each in proposals if _threat_near(pricing, each, factor) is None]
        for weights in sorted(safe, key=lambda each: _distance(pricing, each)):
            if not any(np.array_equal(weights, each) for each in tried):
                return weights
    return None


def _one_changed(
    weights: Array, limits: Mapping[int, tuple[float, float]], factor: float
) -> Iterator[Array]:
    """Each term's weight alone, moved past the nearer end of its range by this factor."""
    for term, (low, high) in limits.items():
        end, inward = (low, 1) if weights[term] <= low else (high, -1)
        # A tenth more, which rounding cannot undo.
        inside = end * (1.1 * factor) ** np.sign(end * inward)
        for weight in [inside] if end else [0.0, inward * abs(weights[term])]:
            yield with_weight(weights, term, rounded(weight))


def _cut_back(pricing: Pricing, free: list[int], factor: float) -> Array:
    """Cut the term that most favours what takes over, again and again. So several may change."""
    weights, settings = pricing.terms.weights, pricing.settings
    for _ in range(settings.most_cuts):
        if (threat := _threat_near(pricing, weights, factor)) is None:
            break
        term = free[int((threat.lead * weights)[free].argmax())]
        weights = with_weight(weights, term, rounded(weights[term] * settings.cut))
    return weights


def _threat_near(pricing: Pricing, weights: Array, factor: float) -> Threat | None:
    """Under these weights, or with any new one of them times or over the factor."""
    changed = np.flatnonzero(weights != pricing.terms.weights).tolist()
    near = [
        with_weight(weights, k, weights[k] * by) for k in changed for by in (factor, 1 / factor)
    ]
    return next(filter(None, map(pricing.threat, [weights, *near])), None)


def _distance(pricing: Pricing, weights: Array) -> tuple[int, float]:
    """First the terms that are dropped or turned round, and then how far the mix turns."""
    given = pricing.terms.weights
    return int(np.abs(np.sign(weights) - np.sign(given))[given != 0].sum()), angle(pricing, weights)
