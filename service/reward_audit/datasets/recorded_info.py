"""The numbers that a dataset recorded from `info`. What cannot be kept never refuses the file."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.datasets.steps import invalid
from reward_audit_client.info_arrays import MAX_WIDTH, key_of
from reward_audit_client.resources.uploads import Note

MAX_COLUMNS, MAX_BYTES = 1024, 2**29
MOST_REASONS = 5


def read(
    source: Mapping[str, Callable[[], Array]], rows: tuple[int, ...]
) -> tuple[dict[str, Array], list[Note]]:
    """Read each key as floats. `rows` are the axes that count steps: one, or two if stacked."""
    kept: dict[str, Array] = {}
    reasons, gaps = [], []
    for name, key in ((name, key) for name in source if (key := key_of(name))):
        try:
            values = _per_step(source[name](), rows)
            _require_room(kept, key, values)
        except InputError as error:
            reasons.append(f"`{name.strip()}`: {error}")
            continue
        if (missing := np.isnan(values)).any():
            gaps.append(f"`{name.strip()}`")
        kept[key] = np.where(missing, 0, values)
    notes = []
    if gaps:
        what = f"Empty and NaN values of {', '.join(gaps[:MOST_REASONS])} are read as 0"
        notes.append(Note("inferred", len(gaps), f"{what}, as for a key that a step left out."))
    if reasons:
        what = " ".join(reasons[:MOST_REASONS]) + (" ..." if reasons[MOST_REASONS:] else "")
        notes.append(Note("dropped", len(reasons), f"Left out of the info: {what}"))
    return kept, notes


def require_narrow(shape: tuple[int, ...]) -> None:
    if not 0 < (width := math.prod(shape)) <= MAX_WIDTH:
        raise invalid(f"It has {width:,} numbers a step, and a key may have 1 to {MAX_WIDTH}.")


def _per_step(values: Array, rows: tuple[int, ...]) -> Array:
    if values.dtype.kind not in "biuf":
        raise invalid("It does not hold numbers alone.")
    for axis, count in enumerate(rows):
        # As in Minari, where the first is that of the reset.
        if values.shape[axis : axis + 1] == (count + 1,):
            values = np.delete(values, 0, axis)
    if values.shape[: len(rows)] != rows:
        raise invalid(f"Its shape {values.shape} does not have a row for each step.")
    require_narrow(shape := values.shape[len(rows) :])
    floats = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    return floats.reshape(math.prod(rows), *(() if shape == (1,) else shape))


def _require_room(kept: dict[str, Array], key: str, values: Array) -> None:
    if key in kept:
        raise invalid("An earlier column has the same key.")
    every = (*kept.values(), values)
    if sum(v[0].size for v in every) > MAX_COLUMNS or sum(v.nbytes for v in every) > MAX_BYTES:
        raise invalid(
            f"The info is full, at {MAX_COLUMNS:,} numbers a step or {MAX_BYTES >> 20} MiB."
        )
