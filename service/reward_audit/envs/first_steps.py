"""Replay a dataset in a simulator whose state cannot be set.

An episode's first actions are taken from many resets. A regression on those starts says where the
episode's own start leads, and the regression's left-out errors say how far off it may be.
"""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from reward_audit.config import DynamicsSettings
from reward_audit.core.transitions import Array, Episodes
from reward_audit.envs.dynamics import Dynamics, stored
from reward_audit.envs.rollouts import rollout
from reward_audit.envs.spaces import features

EPISODES, RESETS, STEPS = 8, 48, 5
WIDEST = 512
RIDGE = 1e-3


@dataclass(frozen=True)
class FirstSteps:
    """Of the episodes that start as the simulator's do, how many were `tried` and `followed`."""

    tried: int = 0
    followed: int = 0


def compare(dynamics: Dynamics, data: Episodes, settings: DynamicsSettings) -> FirstSteps:
    """Count the episodes whose first steps the simulator follows, given their actions."""
    space = dynamics.observation_space
    if gym.spaces.flatdim(space) > WIDEST:
        return FirstSteps()
    shown = data.select(np.unique(np.linspace(0, data.count - 1, EPISODES, dtype=int)))

    def as_recorded(states: Array, numbers: Array, step: int) -> Array:
        own = numbers // RESETS
        return stored(shown.action[shown.bounds[own] + step % shown.lengths[own]])

    rolled = rollout(dynamics, as_recorded, np.tile(np.arange(RESETS), shown.count), STEPS)
    sample = features(space, data.state[:: max(1, len(data) // 2000)])
    rounding = settings.rounding * sample.std(axis=0) + 1e-6
    found = [
        _follows(
            space,
            shown.select(np.array([number])),
            rolled.select(own),
            rounding,
            settings.error_margin,
        )
        for number, own in enumerate(np.arange(rolled.count).reshape(-1, RESETS))
    ]
    return FirstSteps(len(found) - found.count(None), found.count(True))


def _follows(
    space: gym.Space[object], one: Episodes, many: Episodes, rounding: Array, margin: float
) -> bool | None:
    """None if `one` does not start where the simulator might."""
    start, starts = (features(space, each.state[each.bounds[:-1]]) for each in (one, many))
    reach = np.ptp(starts, axis=0) / 2 + rounding
    if ((start < starts.min(axis=0) - reach) | (start > starts.max(axis=0) + reach)).any():
        return None
    inputs = (np.vstack([start, starts]).astype(float) - starts.mean(axis=0)) / reach
    for step in range(min(len(one), STEPS)):
        if (going := many.lengths > step).mean() < 0.5:
            break
        reached = features(space, many.next_state[many.bounds[:-1][going] + step]).astype(float)
        expected, error = _predicted(inputs[1:][going], reached, inputs[0])
        miss = np.abs(features(space, one.next_state[step : step + 1])[0] - expected)
        if (miss > margin * error + rounding).any():
            return False
    return True


def _predicted(inputs: Array, targets: Array, at: Array) -> tuple[Array, Array]:
    """Ridge regression's value at a point, and each column's largest leave-one-out error."""
    inverse = np.linalg.inv(inputs @ inputs.T + 1 + RIDGE * np.eye(len(inputs)))
    mean = targets.mean(axis=0)
    weights = inverse @ (targets - mean)
    errors = weights / inverse.diagonal()[:, None]
    return mean + (inputs @ at + 1) @ weights, np.abs(errors).max(axis=0)
