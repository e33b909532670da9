"""What the API must know about the methods without importing them."""

from dataclasses import dataclass
from functools import partial

# Raise it whenever a result can change: stored results are reused only under the same version.
METHOD_VERSION = "1"


@dataclass(frozen=True)
class Preset:
    """Settings for learning weights in a simulator. `budget` is in steps, over all epochs."""

    count: int = 10
    algorithm: str = "ppo"
    budget: int = 1_000_000
    epochs: int = 50
    rate: float = 0.05
    decay: float = 0.99
    batch: int = 256
    contrast: int = 3


# Baimukashev et al. (2024), for v4 and v5 of each task.
_paper = partial(Preset, algorithm="sac", contrast=0)
PAPER = {
    "HalfCheetah": _paper(count=12, rate=0.05, decay=0.985, batch=1024),
    "Walker2d": _paper(count=16, rate=0.03, decay=0.99, batch=256),
    "Hopper": _paper(count=10, rate=0.05, decay=0.99, batch=512),
    "Ant": _paper(count=20, rate=0.03, decay=0.985, batch=256),
}
