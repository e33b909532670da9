"""All that is known about each built-in task. The API reads it, so it imports no simulator.

It is also the allowlist of what may be named, because `module:Env` ids import code.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from math import inf
from typing import Any, Literal

from reward_audit.envs import labels
from reward_audit.envs.labels import Labels
from reward_audit_client.task_description import TaskDescription

GRID = "reward_audit/Grid-v0"

# Constructor arguments that cannot name a file.
TIME_LIMIT = "max_episode_steps"
HIDE_POSITION = "exclude_current_positions_from_observation"
END_UNHEALTHY = "terminate_when_unhealthy"
SHOW_CONTACTS = "include_cfrc_ext_in_observation"
USE_CONTACTS = "use_contact_forces"
GRAVITY = "g"


@dataclass(frozen=True)
class Limit:
    """A robot is healthy while these columns of a MuJoCo field lie between `low` and `high`."""

    field: str
    columns: range
    low: float
    high: float


@dataclass(frozen=True)
class LocomotionReward:
    """`forward` × speed + `alive` - `torque` ‖action‖² - `contact` ‖contact forces‖²."""

    forward: float = 1.0
    alive: float = 0.0
    torque: float = 0.0
    contact: float = 0.0
    position: tuple[str, int] = ("qpos", 0)  # The field and column whose change is the speed.


@dataclass(frozen=True)
class GymRobot:
    """One of Gymnasium's robots, which observe their positions and velocities."""

    reward: LocomotionReward
    reset_noise: float
    normal_velocity_noise: bool = False
    speed_limit: float = inf  # Observed velocities are clipped to it.
    healthy: tuple[Limit, ...] = ()
    # Of `implicitfast` for each action, where a policy that is trained so does as well under RK4.
    coarse_substeps: int | None = None


@dataclass(frozen=True)
class BuiltInTask:
    """A task's public description, and how Gymnasium's `versions` of it are stepped."""

    versions: tuple[int, ...]
    description: TaskDescription
    options: tuple[str, ...] = ()
    # How its state is set from an observation: as the index of a table's state, as the columns
    # themselves, or as a robot's joints. None where it cannot be.
    state: Literal["index", "columns", "joints"] | None = None
    angles: int = 0  # The leading columns that are (cos, sin) of an angle, in pairs.
    hidden: int = 0  # The leading positions that a robot's observation leaves out.
    # A robot, or a name in `classic.EQUATIONS`. With None, each episode has an environment.
    batched: GymRobot | str | None = None
    plain_width: int | None = None  # The width of the observation without contact forces.


# A robot shows its gait at once, from a start that hardly varies.
GAIT = TaskDescription(screening_steps=120, screening_starts=1)


def _labelled(names: Labels, **known: Any) -> TaskDescription:
    observations, actions = map(tuple, names)
    return TaskDescription(observation_labels=observations, action_labels=actions, **known)


def _walking(names: Labels, **known: Any) -> TaskDescription:
    return _labelled(names, **known).over(GAIT)


def _table(version: int, option: str, **known: Any) -> BuiltInTask:
    return BuiltInTask((version,), TaskDescription(**known), (option,), state="index")


def _height(low: float, high: float, column: int = 1) -> Limit:
    return Limit("qpos", range(column, column + 1), low, high)


def _tilt(most: float, column: int = 2) -> Limit:
    return Limit("qpos", range(column, column + 1), -most, most)


_HOPPER_HEALTH = (
    _height(0.7, inf),
    _tilt(0.2),
    Limit("qpos", range(2, 6), -100, 100),
    Limit("qvel", range(6), -100, 100),
)

# The good returns of CartPole, the inverted pendulums and Reacher are Gymnasium's
# `reward_threshold`. Pendulum has none: RL Baselines3 Zoo's SAC, TD3 and TRPO earn -152 to -175.
TASKS: dict[str, BuiltInTask] = {
    "reward_audit/Grid": _table(0, "size", ending="never"),
    "CliffWalking": _table(1, "is_slippery", ending="success"),
    "CliffWalkingSlippery": _table(1, "is_slippery", ending="success"),
    "FrozenLake": _table(1, "is_slippery", ending="mixed"),
    "FrozenLake8x8": _table(1, "is_slippery", ending="mixed"),
    "Taxi": _table(4, "is_rainy", ending="success"),
    "Acrobot": BuiltInTask(
        (1,),
        _labelled(labels.ACROBOT, ending="success", good_return=-100),
        state="columns",
        angles=2,
    ),
    "Blackjack": BuiltInTask((1,), _labelled(labels.BLACKJACK, ending="mixed"), ("natural", "sab")),
    "CartPole": BuiltInTask(
        (0, 1), _labelled(labels.CART_POLE, ending="failure", good_return=475), state="columns"
    ),
    "MountainCar": BuiltInTask(
        (0,),
        _labelled(labels.MOUNTAIN_CAR, ending="success", good_return=-115),
        state="columns",
        batched="mountain car",
    ),
    "MountainCarContinuous": BuiltInTask(
        (0,),
        _labelled(labels.MOUNTAIN_CAR_CONTINUOUS, ending="success", good_return=90),
        state="columns",
        batched="continuous mountain car",
    ),
    "Pendulum": BuiltInTask(
        (1,),
        _labelled(labels.PENDULUM, ending="never", good_return=-200),
        (GRAVITY,),
        state="columns",
        angles=1,
        batched="pendulum",
    ),
    "Ant": BuiltInTask(
        (5, 4),
        _walking(labels.ANT, ending="failure", forward_speed=13, good_return=3500),
        (HIDE_POSITION, END_UNHEALTHY, SHOW_CONTACTS, USE_CONTACTS),
        state="joints",
        hidden=2,
        batched=GymRobot(
            # The torso's x: the world's own three columns come first.
            LocomotionReward(alive=1.0, torque=0.5, contact=5e-4, position=("xpos", 3)),
            reset_noise=0.1,
            normal_velocity_noise=True,
            healthy=(_height(0.2, 1.0, column=2),),
            coarse_substeps=8,
        ),
        plain_width=27,
    ),
    "HalfCheetah": BuiltInTask(
        (5, 4),
        _walking(
            labels.HALF_CHEETAH,
            ending="never",
            forward_speed=8,
            good_return=3500,
            training_steps=130_000,
        ),
        (HIDE_POSITION,),
        state="joints",
        hidden=1,
        batched=GymRobot(LocomotionReward(torque=0.1), reset_noise=0.1, normal_velocity_noise=True),
    ),
    "Hopper": BuiltInTask(
        (5, 4),
        _walking(labels.HOPPER, ending="failure", forward_speed=5, good_return=3000),
        (HIDE_POSITION, END_UNHEALTHY),
        state="joints",
        hidden=1,
        batched=GymRobot(
            LocomotionReward(alive=1.0, torque=1e-3),
            reset_noise=0.005,
            speed_limit=10,
            healthy=_HOPPER_HEALTH,
            coarse_substeps=2,
        ),
    ),
    "Humanoid": BuiltInTask(
        (5, 4),
        _walking(
            labels.HUMANOID,
            ending="failure",
            forward_speed=22,
            good_return=8000,
            training_steps=30_000,
        ),
        (HIDE_POSITION, END_UNHEALTHY, SHOW_CONTACTS),
        state="joints",
        hidden=2,
    ),
    "HumanoidStandup": BuiltInTask(
        (5, 4),
        _labelled(labels.HUMANOID, ending="never"),
        (HIDE_POSITION, SHOW_CONTACTS),
        state="joints",
        hidden=2,
    ),
    "InvertedDoublePendulum": BuiltInTask(
        (5, 4), _labelled(labels.INVERTED_DOUBLE_PENDULUM, ending="failure", good_return=9100)
    ),
    "InvertedPendulum": BuiltInTask(
        (5, 4),
        _labelled(labels.INVERTED_PENDULUM, ending="failure", good_return=950),
        state="joints",
        batched=GymRobot(
            LocomotionReward(forward=0, alive=1), reset_noise=0.01, healthy=(_tilt(0.2, column=1),)
        ),
    ),
    # v4 runs only on MuJoCo 2.
    "Pusher": BuiltInTask((5,), _labelled(labels.PUSHER, ending="never")),
    "Reacher": BuiltInTask((5, 4), _labelled(labels.REACHER, ending="never", good_return=-3.75)),
    "Swimmer": BuiltInTask(
        (5, 4),
        _walking(labels.SWIMMER, ending="never", forward_speed=3, good_return=130),
        (HIDE_POSITION,),
        state="joints",
        hidden=2,
        batched=GymRobot(LocomotionReward(torque=1e-4), reset_noise=0.1),
    ),
    "Walker2d": BuiltInTask(
        (5, 4),
        _walking(
            labels.WALKER,
            ending="failure",
            forward_speed=8,
            good_return=3500,
            training_steps=70_000,
        ),
        (HIDE_POSITION, END_UNHEALTHY),
        state="joints",
        hidden=1,
        batched=GymRobot(
            LocomotionReward(alive=1.0, torque=1e-3),
            reset_noise=0.005,
            speed_limit=10,
            healthy=(_height(0.8, 2.0), _tilt(1.0)),
            coarse_substeps=2,
        ),
    ),
}
ENVIRONMENTS = {f"{name}-v{v}": task for name, task in TASKS.items() for v in task.versions}
# Its episodes have 200 steps, where those of v1 have 500.
ENVIRONMENTS["CartPole-v0"] = replace(
    TASKS["CartPole"], description=_labelled(labels.CART_POLE, ending="failure", good_return=195)
)
TABULAR = tuple(env for env, task in ENVIRONMENTS.items() if task.state == "index")


def why_not_allowed(env: str, options: Iterable[str] = ()) -> str | None:
    """Why this environment may not be made, if there is a reason."""
    if env not in ENVIRONMENTS:
        own = "For one of your own, give a task file or a function that makes it."
        return f"{unknown_environment(env)} {own}"
    return why_not_taken(options, ENVIRONMENTS[env])


def why_not_taken(options: Iterable[str], task: BuiltInTask | None) -> str | None:
    """A user's own environment has no `task`, and takes only a time limit."""
    allowed = (*(task.options if task else ()), TIME_LIMIT)
    unknown = sorted(set(options) - set(allowed))
    return unknown_name("environment option", unknown[0], allowed) if unknown else None


def unknown_environment(name: str, installed: Sequence[str] = ()) -> str:
    """It takes a near miss to suggest another: MyRobot-v1 is no slip for Acrobot-v1."""

    def bare(id: str) -> str:
        return id.lower().rsplit("-v", 1)[0]

    newest = [f"{task}-v{max(row.versions)}" for task, row in TASKS.items()]
    known = {bare(id): id for id in (*newest, *installed)}
    close = get_close_matches(bare(name), known, n=1, cutoff=0.8)
    advice = f" Did you mean {known[close[0]]}?" if close else ""
    listed = f" Workers have {', '.join(installed)}." if installed else ""
    return f"Unknown environment {name!r}.{advice}{listed}"


def unknown_name(kind: str, name: str, known: tuple[str, ...]) -> str:
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    advice = f"Did you mean {by_lower[close[0]]}?" if close else f"Use one of {', '.join(known)}."
    return f"Unknown {kind} {name!r}. {advice}"
