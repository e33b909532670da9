"""Ask what a reward would lead to under other weights. A return is linear in them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from msgspec.structs import replace

from reward_audit.audit.verdict import decide
from reward_audit.config import VerdictSettings, WeightSettings
from reward_audit.core.shaping.unshaping import ROUNDING
from reward_audit.core.transitions import Array
from reward_audit.models.terms import Terms
from reward_audit_client.resources.common import Interval
from reward_audit_client.resources.outcomes import Outcome


@dataclass(frozen=True, eq=False)
class Threat:
    """A behaviour that keeps the outcome from being good."""

    behaviour: Hashable
    lead: Array
    """For each term at weight 1, how much more it pays this than good behaviour."""


class Pricing(Protocol):
    """The comparison that gives the verdict, under any weights."""

    terms: Terms
    settings: WeightSettings

    @property
    def can_be_good(self) -> bool:
        """False where no weights could give a good outcome, as with no anchor."""

    @property
    def spreads(self) -> Array:
        """For each term at weight 1, the most by which it tells two behaviours apart."""

    def threat(self, weights: Array) -> Threat | None:
        """None if the outcome is good under these weights."""


def with_weight(weights: Array, term: int, weight: float) -> Array:
    changed = weights.copy()
    changed[term] = weight
    return changed


def angle(pricing: Pricing, weights: Array) -> float:
    """By which the mix of terms turns from the reward's own, whose scale changes nothing."""
    old, new = pricing.terms.weights * pricing.spreads, weights * pricing.spreads
    cosine = old @ new / (np.linalg.norm(old) * np.linalg.norm(new) or 1)
    return float(np.arccos(np.clip(cosine, -1, 1)))


def turn(pricing: Pricing, term: int, weight: float) -> float:
    """The same, if one weight changes."""
    return angle(pricing, with_weight(pricing.terms.weights, term, weight))


def could_be_good(outcomes: Sequence[Outcome], settings: VerdictSettings) -> bool:
    """Whether the rule would call them good if nothing spoke against the reward.

    A judge that is a copy of the reward is none of the same reward under other weights.
    """
    best = [replace(each, score=Interval(1, 1, 1), suspect=None, copy=False) for each in outcomes]
    return decide([], best, False, settings).leads_to_good


def spreads_of(returns: Array, values: Array) -> Array:
    """Of each term's `returns`, a row for each behaviour. `values` are its own at some steps.

    A term that pays all alike has none, though rounding leaves a little of one that only shapes.
    """
    spreads, sizes = np.ptp(returns, axis=0), np.abs(np.vstack([returns, values])).max(axis=0)
    return np.where(spreads > ROUNDING * sizes, spreads, 0)
