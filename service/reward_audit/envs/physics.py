"""MuJoCo's warnings: kept off the terminal, and counted where the physics blows up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import mujoco
from gymnasium.vector import SyncVectorEnv
from mujoco.batch import SimulationError

from reward_audit.core.errors import InputError

# MuJoCo's warnings of a NaN, infinite or huge position, velocity or acceleration.
DIVERGED = slice(mujoco.mjtWarning.mjWARN_BADQPOS.value, mujoco.mjtWarning.mjWARN_BADQACC.value + 1)


@dataclass
class Divergences:
    """A count that all the batches of one simulator add to."""

    count: int = 0


class DivergenceWatch:
    """Counts the divergences of whatever `MjData` a Gymnasium environment holds as an attribute."""

    def __init__(self, env: Any, divergences: Divergences) -> None:
        base = env.unwrapped
        lanes = (
            [each.unwrapped for each in base.envs] if isinstance(base, SyncVectorEnv) else [base]
        )
        held = [value for lane in lanes for value in vars(lane).values()]
        self._counters = [d.warning.number[DIVERGED] for d in held if isinstance(d, mujoco.MjData)]
        self._divergences, self._seen = divergences, self._warnings()

    def update(self) -> None:
        """Call it after each step."""
        before, self._seen = self._seen, self._warnings()
        self._divergences.count += sum(b > a for a, b in zip(before, self._seen, strict=True))

    def _warnings(self) -> list[int]:
        return [sum(counters.tolist()) for counters in self._counters]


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
