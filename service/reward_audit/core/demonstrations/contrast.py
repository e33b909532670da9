"""Rewards for what demonstrations do and other behaviour does not, and how near a behaviour comes.

Density finds what varies among the demonstrations. What an expert always does, such as moving
forward, hardly varies there, and shows only against other behaviour.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from reward_audit.config import IrlSettings
from reward_audit.core.demonstrations import terms
from reward_audit.core.demonstrations.discriminant import Discriminant, Selector
from reward_audit.core.demonstrations.selection import FOLDS
from reward_audit.core.errors import InputError
from reward_audit.core.formulas.features import CONSTANT, Feature, Monomial, WeightedSum
from reward_audit.core.formulas.variables import Variables
from reward_audit.core.measures.fisher import Moments
from reward_audit.core.transitions import Array, Batch, Episodes

Ending: TypeAlias = Literal["failure", "success"] | None
Emphasis: TypeAlias = Literal["even", "sharp", "lean", "single"]
MOST_ROWS = 50_000


@dataclass(frozen=True)
class Recipe:
    """One way to make a reward of a discriminant.

    `even` takes its weights, and `sharp` multiplies each by its share. `lean` keeps the terms with
    the largest shares, and `single` the first. Ending pays `stake` where it is success, and
    otherwise costs it.
    """

    emphasis: Emphasis = "even"
    stake: float = 0.0


@dataclass(frozen=True, eq=False)
class Learned:
    """`reward` starts with a feature for each of `chosen`. `gaps` are in pooled deviations."""

    reward: WeightedSum
    chosen: Array
    gaps: Array
    shares: Array
    separation: float


class Contrast:
    """`variables` end with `done`, unless no episode can end."""

    def __init__(
        self,
        shown: Episodes,
        variables: Variables,
        proposed: Sequence[Feature],
        ending: Ending,
        count: int,
        contrasted: int,
        settings: IrlSettings,
    ) -> None:
        self.variables, self._shown, self.ending = variables, shown, ending
        self.settings = settings
        rows = variables(shown.rows(_spread(shown)))
        self.terms = terms.candidates(variables, rows, proposed, settings)
        self._select = Selector(self.terms, count, contrasted, settings)
        self._centre = terms.oriented(self.terms, rows).mean(axis=0)
        self._own = self.moments(shown)

    def moments(self, data: Batch, owner: Array | None = None) -> Moments:
        """Of one behaviour, or of one for each number in `owner`."""
        rows = _spread(data)
        values = terms.oriented(self.terms, self.variables(data.rows(rows))) - self._centre
        return Moments.of(values, None if owner is None else owner[rows])

    def learn(self, seen: Moments, recipe: Recipe) -> Learned:
        """Fit a reward against `seen`. Where episodes end, a demonstrated step earns ±1."""
        found = self._discriminant(seen)
        kept = np.arange(1 if recipe.emphasis == "single" else len(found.chosen))
        if recipe.emphasis == "lean":
            count = math.ceil(self.settings.lean_share * len(kept))
            kept = np.sort(np.argsort(-found.shares, kind="stable")[:count])
        weights = found.weights * (found.shares if recipe.emphasis == "sharp" else 1)
        chosen, weights = found.chosen[kept], weights[kept]
        weights = weights * self._scale(seen, chosen, weights)
        level = -1.0 if self.ending == "success" else 1.0
        reward_weights: dict[Feature, float] = {
            self.terms[k].feature: self.terms[k].sign * weight
            for k, weight in zip(chosen, weights, strict=True)
        }
        if self.ending:
            reward_weights[CONSTANT] = level - self._centre[chosen] @ weights
        if self.ending and recipe.stake:
            done = Monomial(tuple(self.variables.indices("done")))
            reward_weights[done] = recipe.stake if self.ending == "success" else -recipe.stake
        parts = -seen.mean[chosen] * weights
        reward = WeightedSum(tuple(reward_weights), tuple(map(float, reward_weights.values())))
        return Learned(reward, chosen, found.gaps[kept], parts / parts.sum(), found.separation)

    def nearness(self, data: Episodes, seen: Moments, horizon: int) -> float:
        """Measure how near `data` comes, from the first of `seen` (0) to the demonstrations (1).

        It is what `data` makes up of the demonstrations' lead in the sharp reward, with no credit
        for overdoing a term, times how far its episodes end as theirs do.
        """
        found = self._discriminant(seen)
        own, idle = (
            (-means[found.chosen]).clip(0) @ (found.weights * found.shares)
            for means in (self.moments(data).mean, seen.means[0])
        )
        typical = -seen.mean[found.chosen] @ (found.weights * found.shares)
        return float(max(0.0, 1 - own / max(idle, typical)) * self.timeliness(data, horizon))

    def timeliness(self, data: Episodes, horizon: int) -> float:
        """The share of the demonstrations' time that `data` lasts or, with a goal, saves."""
        ours, theirs = (
            np.where(each.terminated, each.lengths, horizon).clip(max=horizon).mean()
            for each in (data, self._shown)
        )
        if self.ending == "success" and ours > theirs:
            return float((horizon - ours) / (horizon - theirs))
        return 1.0 if self.ending == "success" else float(min(1.0, ours / theirs))

    def stability(self, seen: Moments, seed: int) -> Array:
        """For each term, how often it is chosen when episodes and behaviours are drawn again."""
        rng, each = np.random.default_rng(seed), self.moments(self._shown, self._shown.episode)
        votes = np.zeros(len(self.terms))
        for _ in range(FOLDS):
            ours, theirs = (rng.choice(m.means, len(m.means)).mean(axis=0) for m in (each, seen))
            votes[self._select(self._own, seen, ours - theirs).chosen] += 1
        return votes / FOLDS

    def _scale(self, seen: Moments, chosen: Array, weights: Array) -> float:
        """The factor on the weights at which no behaviour gains by ending at the wrong time."""
        settings, behind = self.settings, -seen.means[:, chosen] @ weights
        worst = max(np.quantile(behind, settings.worst_quantile, method="higher"), behind.mean())
        inverse = worst / (1 - settings.worst_step_pay)
        if self.ending == "success":
            ahead = [self.terms[k].most - self._centre[k] for k in chosen] @ weights
            inverse = max(inverse, ahead / (1 - settings.best_step_cost))
        return float(1 / inverse)

    def _discriminant(self, seen: Moments) -> Discriminant:
        found = self._select(self._own, seen)
        if len(found.chosen) == 0:
            raise InputError(
                "invalid_dataset",
                "No term tells the demonstrations from the other behaviour. Give a background that "
                "does the task worse, such as random actions.",
            )
        return found


def ending_of(shown: Episodes, other: Episodes) -> Ending:
    """Success if most demonstrations end, and sooner than other behaviour does."""
    if not (shown.terminated.any() or other.terminated.any()):
        return None
    sooner = not other.terminated.any() or shown.lengths.mean() < other.lengths.mean()
    return "success" if shown.terminated.mean() > 0.5 and sooner else "failure"


def _spread(data: Batch) -> Array:
    return np.linspace(0, len(data) - 1, min(len(data), MOST_ROWS), dtype=int)
