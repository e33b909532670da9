"""What the API must know about the methods without importing them."""

from dataclasses import dataclass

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


# Baimukashev et al. (2024), for v4 and v5 of each task.
PAPER = {
    "HalfCheetah": Preset(count=12, algorithm="sac", rate=0.05, decay=0.985, batch=1024),
    "Walker2d": Preset(count=16, algorithm="sac", rate=0.03, decay=0.99, batch=256),
    "Hopper": Preset(count=10, algorithm="sac", rate=0.05, decay=0.99, batch=512),
    "Ant": Preset(count=20, algorithm="sac", rate=0.03, decay=0.985, batch=256),
}
