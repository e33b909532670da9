"""A reward with a small change."""

from dataclasses import dataclass, replace

import numpy as np

from reward_audit.core.formulas.features import WeightedSum
from reward_audit.core.formulas.variables import CHANGES, Variables
from reward_audit.core.transitions import Array, Batch, Reward
from reward_audit.models.terms import Terms, terms_of

ADDED = "the repair"  # The name of the term that holds all of a change but its weights.
NOTHING, NO_VARIABLES = WeightedSum((), ()), Variables(())
EVERY_ROLE = ("state", "action", "next_state", "done", "previous_action")


@dataclass(frozen=True, eq=False, kw_only=True)
class Patch:
    """min(the reward with `weights` for its named terms, `cap`) + `added` of `variables`.

    `bonus` times `judge` is paid too: the gate's success flag, or its objective.
    """

    weights: Array | None = None
    cap: float = np.inf
    added: WeightedSum = NOTHING
    variables: Variables = NO_VARIABLES
    judge: Reward | None = None
    bonus: float = 0.0

    @property
    def only_weights(self) -> bool:
        return self.cap == np.inf and not (any(self.added.weights) or self.bonus)

    @property
    def blocks(self) -> set[str]:
        """The roles of the `variables` that are used."""
        used = {factor for feature in self.added.features for factor in feature.factors}
        roles = (block.role for block in self.variables.blocks)
        return {role for role in roles if used.intersection(self.variables.indices(role))}

    @property
    def reads(self) -> set[str]:
        parts = {part for role in self.blocks for part in CHANGES.get(role, (role,))}
        return parts | set(getattr(self.judge, "reads", ()))


class Patched:
    """A `Reward` that keeps the original's named terms."""

    def __init__(self, original: Reward, patch: Patch) -> None:
        self.original, self._patch, self._terms = original, patch, terms_of(original)
        self.reads = {*getattr(original, "reads", EVERY_ROLE), *patch.reads}

    def __call__(self, batch: Batch) -> Array:
        return self._changed(self._reweighted(batch), batch)

    @property
    def terms(self) -> Terms | None:
        terms, patch = self._terms, self._patch
        if terms is None:
            return None
        weights = terms.weights if patch.weights is None else patch.weights
        if patch.only_weights:
            return replace(terms, weights=weights)

        def values(batch: Batch) -> Array:
            before = self._reweighted(batch)
            return np.column_stack([terms.of_few(batch), self._changed(before, batch) - before])

        return Terms((*terms.names, ADDED), np.append(weights, 1.0), values, self.reads)

    def _reweighted(self, batch: Batch) -> Array:
        """By the difference, since a model's own total need not be the sum of its terms."""
        rewards, terms, weights = self.original(batch), self._terms, self._patch.weights
        if terms is None or weights is None:
            return rewards
        return np.asarray(rewards + replace(terms, weights=weights - terms.weights)(batch))

    def _changed(self, rewards: Array, batch: Batch) -> Array:
        patch = self._patch
        rewards = rewards.clip(max=patch.cap)
        if patch.added.features:
            variables = patch.variables(batch) if patch.blocks else np.empty((len(batch), 0))
            rewards = rewards + patch.added(variables)
        return rewards + patch.bonus * patch.judge(batch) if patch.judge else rewards


def unpatched(reward: Reward) -> Reward:
    return reward.original if isinstance(reward, Patched) else reward
