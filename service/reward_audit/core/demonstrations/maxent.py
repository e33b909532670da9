"""Maximum-entropy weights for chosen features (Ziebart et al., 2008).

The log-likelihood's gradient is the demonstrations' feature expectation less that of the policy
the reward induces. It is taken in whitened coordinates, so that neither a feature's units nor its
overlap with the others sets its step.
"""

from dataclasses import dataclass

import numpy as np
import torch

from reward_audit.core.demonstrations.selection import window_rows
from reward_audit.core.devices import solve
from reward_audit.core.formulas.features import CONSTANT, Feature, WeightedSum, evaluate
from reward_audit.core.transitions import Array, Episodes, columns

SHRINKAGE = 0.3  # Keeps whitening from magnifying the difference of two near twins.
PENALTY = 0.1  # Demonstrations and background are often separable; this keeps weights finite.


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Features, and the map that whitens them over demonstrations and background together."""

    features: tuple[Feature, ...]
    centre: Array
    whitening: Array

    @classmethod
    def over(cls, features: tuple[Feature, ...], *datasets: Episodes) -> "FeatureSpace":
        values = [evaluate(features, columns(data.state)) for data in datasets]
        centre = np.mean([v.mean(axis=0) for v in values], axis=0)
        covariance = np.mean([(v - centre).T @ (v - centre) / len(v) for v in values], axis=0)
        spread = np.sqrt(np.diag(covariance).clip(1e-18))
        sizes, axes = np.linalg.eigh(covariance / np.outer(spread, spread))
        whitening = (axes / np.sqrt((1 - SHRINKAGE) * sizes + SHRINKAGE)) @ axes.T
        return cls(features, centre, whitening / spread[:, None])

    def __call__(self, states: Array) -> Array:
        return np.asarray((evaluate(self.features, columns(states)) - self.centre) @ self.whitening)

    def reward(self, theta: Array, constant: float | None = None) -> WeightedSum:
        """θ in the data's own units; with `constant`, that much above the centred reward."""
        weights = self.whitening @ theta
        if constant is None:
            return WeightedSum(self.features, tuple(weights.tolist()))
        offset = float(constant - self.centre @ weights)
        return WeightedSum((*self.features, CONSTANT), (*weights.tolist(), offset))


def fit_to_background(
    space: FeatureSpace,
    demonstrations: Episodes,
    background: Episodes,
    window: int,
    device: torch.device,
) -> Array:
    """θ of unit length that makes demonstrated windows likeliest among all windows.

    The partition function is a mean over background and demonstrations, half each. That makes the
    problem convex, and Newton's method solves it.
    """
    window = min(window, int(background.lengths.max()))
    shown, other = (
        torch.as_tensor(space(data.state)[window_rows(data, window)].mean(axis=1), device=device)
        for data in (demonstrations, background)
    )
    pool = torch.cat([shown, other])
    prior = torch.cat([pool.new_full((len(v),), 0.5 / len(v)) for v in (shown, other)]).log()
    target = shown.mean(0)

    def loss(theta: torch.Tensor) -> torch.Tensor:
        partition = torch.logsumexp(pool @ theta + prior, 0)
        return partition - target @ theta + PENALTY * theta @ theta / 2

    theta = torch.zeros_like(target)
    penalty = PENALTY * torch.eye(len(theta), dtype=theta.dtype, device=device)
    for _ in range(30):
        share = torch.softmax(pool @ theta + prior, 0)
        mean = share @ pool
        hessian = (pool - mean).T @ ((pool - mean) * share[:, None]) + penalty
        step = solve(hessian, mean - target + PENALTY * theta)
        theta = min((theta - step * 0.5**k for k in range(8)), key=lambda t: float(loss(t)))
    return np.asarray((theta / theta.norm().clamp_min(1e-12)).cpu().numpy())


def ascend(theta: Array, gap: Array, rate: float) -> Array:
    """One gradient step, no longer than that of a gap of two deviations."""
    return np.asarray(theta + rate * gap / max(1.0, float(np.linalg.norm(gap)) / 2))


def ending_constant(rewards: list[Array], ending_is_success: bool) -> float:
    """The constant under which going on is better than ending, or worse where ending is success.

    Matching feature expectations leaves the constant free, and where episodes can end it decides
    whether a policy wants them to. `rewards` are those of several behaviours, the first the
    demonstrations'; each behaviour's mean ends up on the right side of zero, with a margin.
    """
    means = [float(r.mean()) for r in rewards]
    margin = 0.5 * float(np.sqrt(np.mean([r.var() for r in rewards])))
    return -max(means) - margin if ending_is_success else -min(means) + margin
