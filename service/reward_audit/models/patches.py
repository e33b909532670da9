"""A submitted reward with a small change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reward_audit.core.formulas.features import WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.transitions import Array, Batch, Reward
from reward_audit.models.functions import taking
from reward_audit.models.onnx_reward import ROLES
from reward_audit.models.terms import terms_of


@dataclass(frozen=True, eq=False)
class Patch:
    """min(the reward with `weights` for its named terms, `cap`) + `added` of `variables`."""

    added: WeightedSum
    variables: Variables
    weights: Array | None = None
    cap: float = np.inf

    def applied(self, reward: Reward) -> Reward:
        if self.weights is not None and (terms := terms_of(reward)):
            reward = replace(terms, weights=self.weights)
        return lambda batch: reward(batch).clip(max=self.cap) + self.added(self.variables(batch))

    def as_function(self, reward: Reward, remembers: bool) -> Callable[..., Any]:
        """Apply the change in a function of arrays, for a reward that has no graph to add to."""
        patched = self.applied(reward)

        def repaired(previous_action: Array | None = None, **parts: Any) -> Array:
            return patched(Batch(**parts, previous=previous_action))

        wanted = {"previous_action": remembers, "info": "info" in getattr(reward, "reads", ())}
        return taking(repaired, [*ROLES, *filter(wanted.get, wanted)])
