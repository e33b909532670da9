"""Arrow columns as NumPy arrays."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reward_audit.core.transitions import Array
from reward_audit.datasets.column_names import Source, in_dict_order
from reward_audit.datasets.steps import invalid, require_size
from reward_audit_client.info_arrays import key_of

NUMBERS = (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating)


def read_ipc(path: Path) -> pa.Table:
    """An IPC stream, or a file, which is a stream behind eight bytes of magic."""
    with pa.OSFile(str(path)) as file:
        file.seek(8 if file.read(6) == b"ARROW1" else 0)
        reader, batches, size = pa.ipc.open_stream(file), [], 0
        for batch in reader:
            require_size(size := size + batch.nbytes)
            batches.append(batch)
        return pa.Table.from_batches(batches, reader.schema)


def source_of(table: pa.Table) -> Source:
    """Struct columns become one entry per leaf, such as `observations/position`."""

    def leaves(name: str, column: Any) -> Iterator[tuple[str, Callable[[], Array]]]:
        if not pa.types.is_struct(column.type):
            yield name, partial(to_numpy, column, name)
            return
        for field, part in zip(column.type, column.flatten(), strict=True):
            yield from leaves(f"{name}/{field.name}", part)

    return in_dict_order(
        dict(leaf for name in table.column_names for leaf in leaves(name, table[name]))
    )


def to_numpy(column: Any, name: str) -> Array:
    """Lists, nested to any depth, become axes."""
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    if key_of(name) and any(is_kind(values.type) for is_kind in NUMBERS):
        # A key that a step left out is an empty cell, which becomes NaN.
        return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    shape = [len(values)]
    while True:
        if values.null_count:
            raise invalid(f"`{name}` has {values.null_count:,} empty cells. Fill or remove them.")
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if not hasattr(values, "value_lengths"):
            return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(shape)
        widths = np.unique(values.value_lengths().to_numpy())
        if len(widths) > 1:
            raise invalid(f"The lists in `{name}` differ in length: {widths[:5].tolist()}.")
        shape.append(int(widths[0]) if len(widths) else 0)
        values = values.flatten()
