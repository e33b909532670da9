"""The spaces that a host describes, as Gymnasium's."""

from typing import Any

import gymnasium as gym
import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.envs.host.layout import Layout


def space_of(stated: dict[str, Any]) -> gym.Space[Any]:
    match stated:
        case {"kind": "Dict", "parts": parts}:
            return gym.spaces.Dict([(key, space_of(part)) for key, part in parts])
        case {"kind": "Tuple", "parts": parts}:
            return gym.spaces.Tuple([space_of(part) for _, part in parts])
        case {"kind": "Discrete", "low": low, "high": high}:
            return gym.spaces.Discrete(int(high - low) + 1, start=int(low))
        case {"kind": "MultiDiscrete", "low": low, "high": high}:
            return gym.spaces.MultiDiscrete(high.astype(int) - low + 1, start=low.astype(int))
        case {"kind": "MultiBinary", "low": low}:
            return gym.spaces.MultiBinary(low.shape if low.ndim > 1 else len(low))
    return gym.spaces.Box(
        stated["low"].copy(), stated["high"].copy(), dtype=stated["low"].dtype.type
    )


def observation_space(stated: dict[str, Any]) -> gym.Space[Any]:
    """A Box, or a Discrete that starts at 0: that of the states that a `Layout` gives."""
    layout = Layout(stated)
    if layout.parted:
        return gym.spaces.flatten_space(space_of(stated))
    if "parts" in stated:
        return gym.spaces.Box(-np.inf, np.inf, (len(stated["parts"]),))
    if layout.shape == ():
        return space_of(stated)
    dtype = stated["low"].dtype.type if stated["low"].dtype.kind == "f" else layout.dtype
    low, high = (stated[side].reshape(layout.shape).astype(dtype) for side in ("low", "high"))
    return gym.spaces.Box(low, high, dtype=dtype)


def action_space(stated: dict[str, Any]) -> gym.Space[Any]:
    kind, low = stated["kind"], stated.get("low", np.zeros(()))
    if (
        kind in ("MultiDiscrete", "MultiBinary")
        or (kind == "Discrete" and low == 0)
        or (kind == "Box" and low.dtype.kind == "f" and low.ndim)
    ):
        return space_of(stated)
    raise InputError(
        "invalid_environment",
        "Actions must be a Box of floats, a Discrete that starts at 0, a MultiDiscrete or a "
        f"MultiBinary; these are {space_of(stated) if 'low' in stated else f'a {kind}'}. Wrap the "
        "environment in a gymnasium.ActionWrapper.",
    )
