"""The range of actions that a Gymnasium environment responds to, which `ClipAction` hides."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import numpy as np

from .layout import box, described, is_a, opened
from .tensors import Array

WRAPPERS = "Wrapper", "VectorWrapper"


def real_action_space(env: Any) -> Any:
    """One lane's action space, with open sides closed where a `ClipAction` beneath closes them.

    It may reset and step `env`. A side that stays open is infinite, never the largest float.
    """
    space = described(env.single_action_space if is_a(env, "VectorEnv") else env.action_space)
    if space["kind"] != "Box" or space["low"].dtype.kind != "f":
        return space
    low, high = opened(space["low"], space["high"])
    if np.isfinite([low, high]).all():
        return space
    if (clipped := _clipped_range(env, space["low"])) is not None:
        low, high = clipped.clip(low, high)
    return box(low.shape, low, high, space["low"].dtype)


def _clipped_range(env: Any, like: Array) -> Array | None:
    """(2, *shape): the lowest and highest of `env`'s actions that are not clipped further down."""
    layer = env
    while is_a(layer, *WRAPPERS) and not is_a(layer, "ClipAction"):
        layer = layer.env
    if is_a(layer, "ClipAction"):
        inner = real_action_space(layer.env)
    elif is_a(layer, "SyncVectorEnv"):
        inner = real_action_space(layer.envs[0])
    elif is_a(layer, "AsyncVectorEnv"):
        with closing(layer.env_fns[0]()) as lane:
            inner = real_action_space(lane)
    else:
        return None
    if inner["kind"] != "Box" or inner["low"].shape != like.shape:
        return None

    # Any wrapper in between may rescale actions, so the map is measured, and then tested.
    offset = _arriving(env, layer, np.zeros_like(like))
    gain = _arriving(env, layer, np.ones_like(like)) - offset
    if not (np.isfinite(gain).all() and gain.all()):
        return None
    found = np.sort((np.array(opened(inner["low"], inner["high"])) - offset) / gain, axis=0)
    low, high = np.where(np.isfinite(found), found, 0)
    for action in (low, high, np.random.default_rng(0).uniform(low, high)):
        arrived = _arriving(env, layer, action.astype(like.dtype))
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
        env.step(np.stack([action] * env.num_envs) if is_a(env, "VectorEnv") else action)
    finally:
        layer.step = step
    return seen[-1]
