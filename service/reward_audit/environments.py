"""The environments that may be named. It is an allowlist because `module:Env` ids import code."""

from collections.abc import Iterable
from difflib import get_close_matches

GRID = "reward_audit/Grid-v0"
TABULAR = (
    GRID,
    "CliffWalking-v1",
    "CliffWalkingSlippery-v1",
    "FrozenLake-v1",
    "FrozenLake8x8-v1",
    "Taxi-v4",
)
CLASSIC = (
    "Acrobot-v1",
    "Blackjack-v1",
    "CartPole-v0",
    "CartPole-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
)
_ROBOTS = (
    "Ant",
    "HalfCheetah",
    "Hopper",
    "Humanoid",
    "HumanoidStandup",
    "InvertedDoublePendulum",
    "InvertedPendulum",
    "Reacher",
    "Swimmer",
    "Walker2d",
)
# Pusher-v4 runs only on MuJoCo 2.
MUJOCO = (*(f"{robot}-v{version}" for robot in _ROBOTS for version in (5, 4)), "Pusher-v5")
ENVIRONMENTS = (*TABULAR, *CLASSIC, *MUJOCO)

# Constructor arguments that cannot name a file.
OPTIONS = (
    "exclude_current_positions_from_observation",
    "g",
    "include_cfrc_ext_in_observation",
    "is_rainy",
    "is_slippery",
    "max_episode_steps",
    "natural",
    "sab",
    "size",
    "terminate_when_unhealthy",
    "use_contact_forces",
)


def objection(env: str, options: Iterable[str] = ()) -> str | None:
    """Why this environment may not be made, if there is a reason."""
    if env not in ENVIRONMENTS:
        return _unknown("environment", env, ENVIRONMENTS)
    unknown = sorted(set(options) - set(OPTIONS))
    return _unknown("environment option", unknown[0], OPTIONS) if unknown else None


def _unknown(kind: str, name: str, known: tuple[str, ...]) -> str:
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    advice = f"Did you mean {by_lower[close[0]]}?" if close else f"Use one of {', '.join(known)}."
    return f"Unknown {kind} {name!r}. {advice}"
