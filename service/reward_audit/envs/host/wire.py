"""A message is two lengths, the bytes of its arrays, and JSON. Nothing is ever pickled."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

LENGTHS = struct.Struct("<QQ")
ARRAY = "__array__"
ALIGNMENT = 8


def encode(message: Any) -> bytes:
    body = bytearray()

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise TypeError(f"a {type(value).__name__} cannot be sent")
        start = len(body)
        body.extend(value.tobytes())
        body.extend(bytes(-len(body) % ALIGNMENT))
        return {ARRAY: [value.dtype.str, value.shape, start]}

    head = json.dumps(message, default=plain).encode()
    return b"".join([LENGTHS.pack(len(body), len(head)), body, head])


def decode(read_into: Callable[[memoryview], int]) -> Any:
    """The next message. `read_into` gives the count of bytes that it read, and 0 at the end."""

    def read(size: int) -> bytearray:
        found = bytearray(size)
        left = memoryview(found)
        while left:
            if not (count := read_into(left)):
                raise EOFError
            left = left[count:]
        return found

    def revived(value: dict[str, Any]) -> Any:
        if ARRAY not in value:
            return value
        dtype, shape, start = value[ARRAY]
        if np.dtype(dtype).kind not in "biuf":
            raise TypeError(f"an array of {dtype} cannot be received")
        return np.ndarray(shape, dtype, body, start)

    length, head_length = LENGTHS.unpack(read(LENGTHS.size))
    body = read(length + head_length)
    return json.loads(body[length:].decode(), object_hook=revived)
