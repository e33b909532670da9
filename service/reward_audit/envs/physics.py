"""MuJoCo's warnings: kept off the terminal, and counted where the physics blows up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import mujoco
from mujoco.batch import SimulationError

from reward_audit.core.errors import InputError

# MuJoCo's warnings of a NaN, infinite or huge position, velocity or acceleration.
DIVERGED = slice(mujoco.mjtWarning.mjWARN_BADQPOS.value, mujoco.mjtWarning.mjWARN_BADQACC.value + 1)


@dataclass
class Divergences:
    """A count that all the batches of one simulator add to."""

    count: int = 0


@contextmanager
def quietly() -> Iterator[None]:
    """Keep MuJoCo's warnings off the terminal, and its log file out of the working folder."""
    usual, quiet = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
    quiet.logto_console = quiet.logto_file = False
    quiet.set()
    try:
        yield
    except SimulationError as error:
        reason = " ".join(str(error).split(": ", 1)[-1].split())[:300]
        raise InputError("invalid_task", f"MuJoCo cannot step the model: {reason}") from error
    finally:
        usual.set()
