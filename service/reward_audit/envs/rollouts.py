"""Record a dataset in one environment, with a policy whose noise varies from episode to episode."""

from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np

from reward_audit.core.transitions import Array, Episodes, Progress, bounds_of
from reward_audit.envs.dynamics import stored
from reward_audit.envs.spaces import Actions

Policy: TypeAlias = Callable[[Array], Array]


def record(
    env: gym.Env[Any, Any],
    steps: int,
    seed: int,
    policy: Policy | None,
    noise: float,
    progress: Progress,
) -> Episodes:
    """Whole episodes until there are `steps` transitions; with no policy, of random actions.

    Each episode draws its own noise level from 0 to `noise`, so the data holds good behaviour
    and bad. The level is a deviation in half action ranges, or the chance of a random action.
    """
    rng = np.random.default_rng(seed)
    rows: list[tuple[Any, ...]] = []
    lengths = []
    env.action_space.seed(seed)
    while len(rows) < steps:
        state, _ = env.reset(seed=int(rng.integers(2**31)))
        level, start, over = rng.uniform(0, noise), len(rows), False
        while not over:
            action = _act(env.action_space, state, policy, level, rng)
            successor, reward, done, timeout, _ = env.step(action)
            rows.append((state, action, successor, done, reward))
            state, over = successor, bool(done or timeout)
        lengths.append(len(rows) - start)
        progress(min(1.0, len(rows) / steps))
    states, actions, successors, ends, rewards = map(np.array, zip(*rows, strict=True))
    return Episodes(
        stored(states),
        stored(actions),
        stored(successors),
        ends.astype(bool),
        bounds_of(np.array(lengths)),
        rewards.astype(np.float64),
    )


def _act(
    space: gym.Space[Any], state: Any, policy: Policy | None, level: float, rng: np.random.Generator
) -> Any:
    if policy is None:
        return space.sample()
    action = policy(np.asarray(state)[None])[0]
    if isinstance(space, gym.spaces.Box):
        deviation = level * Actions(space).reach.reshape(space.shape)
        noisy = action + deviation * rng.standard_normal(space.shape)
        return noisy.clip(space.low, space.high).astype(space.dtype)
    return space.sample() if rng.random() < level else int(action)
