"""The range of actions that an environment responds to, which `ClipAction` hides."""

from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv, VectorWrapper

from reward_audit.core.transitions import Array
from reward_audit.envs.spaces import bounds, is_bounded

CLIPPERS = gym.wrappers.ClipAction, gym.wrappers.vector.ClipAction


def real_action_space(env: Any) -> gym.Space[Any]:
    """One lane's action space, with open sides closed where a `ClipAction` beneath closes them.

    It may reset and step `env`. A side that stays open is infinite, never the largest float.
    """
    space: gym.Space[Any] = (
        env.single_action_space if isinstance(env, VectorEnv) else env.action_space
    )
    if not isinstance(space, gym.spaces.Box) or is_bounded(space):
        return space
    low, high = bounds(space)
    if (clipped := _clipped_range(env, space)) is not None:
        low, high = clipped.clip(low, high)
    dtype: Any = space.dtype
    return gym.spaces.Box(low.astype(dtype), high.astype(dtype), dtype=dtype)


def _clipped_range(env: Any, space: gym.spaces.Box) -> Array | None:
    """(2, *shape): the lowest and highest of `env`'s actions that are not clipped further down."""
    layer = env
    while isinstance(layer, gym.Wrapper | VectorWrapper) and not isinstance(layer, CLIPPERS):
        layer = layer.env
    if isinstance(layer, CLIPPERS):
        inner = real_action_space(layer.env)
    elif isinstance(layer, SyncVectorEnv | AsyncVectorEnv):
        with closing(layer.env_fns[0]()) as lane:
            inner = real_action_space(lane)
    else:
        return None
    if not isinstance(inner, gym.spaces.Box) or inner.shape != space.shape:
        return None

    # Any wrapper in between may rescale actions, so the map is measured, and then tested.
    offset = _arriving(env, layer, np.zeros(space.shape, space.dtype))
    gain = _arriving(env, layer, np.ones(space.shape, space.dtype)) - offset
    if not (np.isfinite(gain).all() and gain.all()):
        return None
    found = np.sort((np.array(bounds(inner)) - offset) / gain, axis=0)
    low, high = np.where(np.isfinite(found), found, 0)
    for action in (low, high, np.random.default_rng(0).uniform(low, high)):
        arrived = _arriving(env, layer, action.astype(space.dtype))
        if not np.allclose(arrived, offset + gain * action, rtol=1e-3, atol=1e-5):
            return None
    return found


def _arriving(env: Any, layer: Any, action: Array) -> Array:
    """What `layer` is given when `env` takes `action`, or NaN if it is not stepped."""
    seen, step = [np.full(action.shape, np.nan)], layer.step

    def recording_step(taken: Array) -> Any:
        seen.append(np.array(taken, float).reshape(-1, *action.shape)[0])
        return step(taken)

    env.reset(seed=0)
    layer.step = recording_step
    try:
        env.step(np.stack([action] * env.num_envs) if isinstance(env, VectorEnv) else action)
    finally:
        layer.step = step
    return seen[-1]
