"""Report what goes wrong inside an environment as the environment's fault."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, columns
from reward_audit.envs.dynamics import SimulatorError, SimulatorNotFinite


@contextmanager
def blaming(name: str, where: Callable[[], str]) -> Iterator[None]:
    """Turn an exception of the environment's code into a `SimulatorError` that is caused by it."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise SimulatorError(
            f"The environment {name} raised {type(error).__name__}: {str(error)[:300]} "
            f"({Path(frame.filename).name}, line {frame.lineno}), {where()}. Fix the environment."
        ) from error


def require_finite(name: str, states: Array, where: Callable[[int], str]) -> Array:
    """Return `states` if all are finite. `where` says in words where a row came from."""
    if np.isfinite(states).all():
        return states
    values = columns(states)
    row, column = np.argwhere(~np.isfinite(values))[0]
    raise SimulatorNotFinite(
        f"The environment {name} gave {values[row, column]} in column {column} of its "
        f"observation, {where(row)}. Observations must be finite: fix the environment."
    )
