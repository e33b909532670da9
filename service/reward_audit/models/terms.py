"""A reward that is a weighted sum of named terms."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch, Reward
from reward_audit.models.batching import in_calls
from reward_audit_client.resources.signature import MAX_TERMS


@dataclass(frozen=True, eq=False)
class Terms:
    """Itself a `Reward`, so `replace(terms, weights=...)` is the reward with other weights."""

    names: tuple[str, ...]
    weights: Array
    of_few: Callable[[Batch], Array]
    reads: Collection[str] = ("state", "action", "next_state", "done", "previous_action")

    def values(self, batch: Batch) -> Array:
        """Evaluate each term before its weight, as float64 of shape (rows, terms)."""
        return in_calls(self.of_few, batch, len(self.names))

    def paid(self, batch: Batch) -> Array:
        """Evaluate each term with its weight, in shape (rows, terms). They sum to the reward."""
        with np.errstate(all="ignore"):
            return np.asarray(self.values(batch) * self.weights)

    def __call__(self, batch: Batch) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self.paid(batch).sum(axis=1))


def terms_of(reward: Reward) -> Terms | None:
    """Return a reward's named terms, or None if it has none."""
    return reward if isinstance(reward, Terms) else getattr(reward, "terms", None)


def weights_of(names: Sequence[str], stated: Mapping[str, float] | None) -> Array:
    """Return a signature's weight for each of a model's terms; with no signature, 1."""
    if not 0 < len(names) <= MAX_TERMS:
        raise InputError(
            "limit_exceeded",
            f"A reward has from 1 to {MAX_TERMS} named terms, and this one has {len(names)}.",
        )
    if stated is None:
        return np.ones(len(names))
    require_known(stated, names)
    if missing := [name for name in names if name not in stated]:
        raise InputError(
            "invalid_signature",
            f"The signature's `terms` has no weight for the model's {missing}. Give every term "
            "one, and 0 to those that are not paid.",
        )
    if not np.isfinite(weights := np.array([stated[name] for name in names], float)).all():
        raise InputError("invalid_signature", "The weights under `terms` must be finite numbers.")
    return weights


def require_known(stated: Mapping[str, float], names: Sequence[str]) -> None:
    for name in stated:
        if name not in names:
            close = get_close_matches(name, names, n=1)
            advice = f"Did you mean `{close[0]}`?" if close else f"It has {list(names)}."
            raise InputError(
                "invalid_signature",
                f"The signature's `terms` names `{name}`, which the model lacks. {advice}",
            )
