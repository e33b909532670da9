"""Record a dataset, with a policy whose noise varies from episode to episode."""

import math
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array, Episodes, Progress, join
from reward_audit.envs.dynamics import Dynamics
from reward_audit.envs.rollouts import run_episodes
from reward_audit.envs.spaces import Actions

Policy: TypeAlias = Callable[[Array], Array]


def record(
    dynamics: Dynamics,
    steps: int,
    seed: int,
    policy: Policy | None,
    noise: float,
    progress: Progress,
    together: int = 1,
) -> Episodes:
    """Record whole episodes until there are `steps` transitions; with no policy, at random.

    Each episode draws its own noise level from 0 to `noise`, so the data holds good behaviour
    and bad. The level is a deviation in half action ranges, or the chance of a random action.
    Up to `together` episodes run side by side.
    """
    if dynamics.lanes is None:  # Spare lanes would be made for nothing, and leave cores idle.
        together = min(together, math.ceil(steps / dynamics.time_limit))
    rng, space = np.random.default_rng(seed), deepcopy(dynamics.action_space)
    space.seed(seed)
    actions, levels = Actions(space), list[float]()

    def start(episodes: Array) -> Array:
        seeds, levels[:] = zip(
            *((rng.integers(2**31), rng.uniform(0, noise)) for _ in episodes), strict=True
        )
        # All are reset, also the spare ones: a vector environment cannot reset only some.
        return batch.reset(np.arange(together), np.resize(seeds, together))[episodes]

    def noisy(chosen: Array, level: float) -> Any:
        if isinstance(space, gym.spaces.Box):
            deviation = level * actions.reach.reshape(space.shape)
            return chosen + deviation * rng.standard_normal(space.shape)
        return space.sample() if rng.random() < level else np.reshape(chosen, space.shape or ())

    def act(states: Array, episodes: Array, _: int) -> Array:
        if policy is None:
            return actions.within(np.array([space.sample() for _ in episodes]))
        chosen = zip(policy(states), episodes.tolist(), strict=True)
        return actions.within(np.array([noisy(row, levels[episode]) for row, episode in chosen]))

    rounds, recorded, usual_length = list[Episodes](), 0, float(dynamics.time_limit)
    with closing(dynamics.batch(together)) as batch:
        while recorded < steps:
            count = min(together, math.ceil((steps - recorded) / usual_length))
            found = run_episodes(start, batch.step, act, count, dynamics.time_limit, count)
            rounds.append(found)
            recorded, usual_length = recorded + len(found), len(found) / count
            progress(min(1.0, recorded / steps))
    data = join(rounds)
    return replace(data.take(np.flatnonzero(data.bounds[:-1] < steps)), stated_endings=None)
