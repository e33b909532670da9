"""Record a dataset, with a policy whose noise varies from episode to episode."""

from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from typing import TypeAlias

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array, Episodes, Progress, bounds_of, joined_info
from reward_audit.envs.dynamics import Dynamics, stored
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
) -> Episodes:
    """Record whole episodes until there are `steps` transitions; with no policy, at random.

    Each episode draws its own noise level from 0 to `noise`, so the data holds good behaviour
    and bad. The level is a deviation in half action ranges, or the chance of a random action.
    """
    rng, space = np.random.default_rng(seed), deepcopy(dynamics.action_space)
    space.seed(seed)
    actions, level = Actions(space), 0.0

    def start(_: Array) -> Array:
        nonlocal level
        reset_seed, level = rng.integers(2**31), rng.uniform(0, noise)
        return batch.reset(np.arange(1), np.array([reset_seed]))

    def act(states: Array, _: Array, __: int) -> Array:
        if policy is None:
            action = space.sample()
        elif isinstance(space, gym.spaces.Box):
            deviation = level * actions.reach.reshape(space.shape)
            noisy = policy(states)[0] + deviation * rng.standard_normal(space.shape)
            action = noisy.clip(space.low, space.high)
        else:
            chosen = int(policy(states)[0])
            action = space.sample() if rng.random() < level else chosen
        return stored(np.array([action]))

    episodes, recorded = list[Episodes](), 0
    with closing(dynamics.batch(1)) as batch:
        while recorded < steps:
            episodes.append(run_episodes(start, batch.step, act, 1, dynamics.time_limit))
            recorded += len(episodes[-1])
            progress(min(1.0, recorded / steps))
    columns = zip(*((*each.arrays, each.logged) for each in episodes), strict=True)
    state, action, successor, done, rewards = map(np.concatenate, columns)
    bounds = bounds_of(np.array([len(each) for each in episodes]))
    info = joined_info([(each.info, len(each)) for each in episodes])
    return Episodes(state, action, successor, done, bounds, rewards, info=info)
