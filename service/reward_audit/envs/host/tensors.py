"""Arrays of numpy, torch or JAX, on any device, as numpy's."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = np.ndarray


def to_numpy(values: Any) -> Array:
    """It may share memory with `values`."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()  # numpy has no bfloat16.
    return np.asarray(values)


def device_of(observation: Any) -> Any:
    """The torch device that an observation, or its first part, is on. None if it is no tensor."""
    if isinstance(observation, Mapping):
        return device_of(next(iter(observation.values()), None))
    return observation.device if hasattr(observation, "detach") else None


def on_device(values: Any, device: Any) -> Any:
    """As a torch tensor there; with no device, as they are."""
    return values if device is None else sys.modules["torch"].as_tensor(values, device=device)
