"""Pictures among a file's arrays. Minari stores them as JPEGs."""

import io
from typing import Any

import numpy as np
from PIL import Image

from reward_audit.core.transitions import Array
from reward_audit.datasets.steps import require_size

SHORTEST_SIDE = 8  # A pose's matrix is smaller, and a cloud of points has only one long axis.


def are_pictures(dataset: Any) -> bool:
    """Tell by shape, with channels first, last or absent. It reads one row at the most."""
    sides = sum(size >= SHORTEST_SIDE for size in dataset.shape[1:])
    return sides >= 2 or (len(dataset.shape) in (1, 2) and are_jpegs(dataset[:1]))


def are_jpegs(values: Array) -> bool:
    first = values[0] if values.ndim in (1, 2) and len(values) else None
    if isinstance(first, np.ndarray) and first.dtype == np.uint8:
        first = first[:16].tobytes()
    return isinstance(first, bytes) and first[:3] == b"\xff\xd8\xff" and b"JFIF" in first[:16]


def decode(values: Array) -> Array:
    frames = [Image.open(io.BytesIO(bytes(value)), formats=["JPEG"]) for value in values]
    require_size(sum(3 * frame.width * frame.height for frame in frames))
    return np.stack([np.asarray(frame) for frame in frames])
