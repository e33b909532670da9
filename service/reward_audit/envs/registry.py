"""All that is known about each built-in task. The API reads it, so it imports no simulator.

It is also the allowlist of what may be named, because `module:Env` ids import code.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from math import inf
from typing import Literal, NamedTuple

from reward_audit.envs import labels
from reward_audit.envs.labels import Labels

GRID = "reward_audit/Grid-v0"

# Constructor arguments that cannot name a file.
TIME_LIMIT = "max_episode_steps"
HIDE_POSITION = "exclude_current_positions_from_observation"
END_UNHEALTHY = "terminate_when_unhealthy"
SHOW_CONTACTS = "include_cfrc_ext_in_observation"
USE_CONTACTS = "use_contact_forces"


@dataclass(frozen=True)
class Limit:
    """A robot is healthy while these columns of a MuJoCo field lie between `low` and `high`."""

    field: str
    columns: range
    low: float
    high: float


@dataclass(frozen=True)
class Locomotion:
    """A robot that observes its positions and velocities, and is stepped by `mujoco.batch`.

    It is paid `forward` × its speed + `alive` - `torque` ‖action‖² - `contact` ‖contact forces‖².
    """

    reset_noise: float
    normal_velocity_noise: bool = False
    speed_limit: float = inf  # Observed velocities are clipped to it.
    healthy: tuple[Limit, ...] = ()
    position: tuple[str, int] = ("qpos", 0)  # The field and column whose change is its speed.
    forward: float = 1.0
    alive: float = 0.0
    torque: float = 0.0
    contact: float = 0.0


class Screening(NamedTuple):
    """How long, and from how many starts, a simple controller is tried before it is ranked."""

    steps: int
    starts: int


# A robot shows its gait at once, from a start that hardly varies. A goal may be far off.
GAIT, FAR_GOAL = Screening(120, 1), Screening(300, 2)


@dataclass(frozen=True)
class Task:
    """One task, in all its versions. With the defaults it is a task of which nothing is known."""

    versions: tuple[int, ...] = ()
    labels: Labels = ((), ())
    options: tuple[str, ...] = ()
    ending: Literal["failure", "success", "mixed", "never", "unknown"] = "unknown"
    # How its state is set from an observation: as the index of a table's state, as the columns
    # themselves, as a robot's joints, or as its task file says. None where it cannot be.
    state: Literal["index", "columns", "joints", "task"] | None = None
    angles: int = 0  # The leading columns that are (cos, sin) of an angle, in pairs.
    hidden: int = 0  # The leading positions that a robot's observation leaves out.
    # A robot, or a name in `classic.EQUATIONS`. With None, each episode has an environment.
    batched: Locomotion | str | None = None
    forward_speed: int | None = None  # A column of the usual observation.
    plain_width: int | None = None  # The width of the observation without contact forces.
    good_return: float | None = None  # What a competent policy earns; experts earn more.
    training_steps: int = 80_000  # For each policy that the search trains.
    screening: Screening = FAR_GOAL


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

TASKS: dict[str, Task] = {
    "reward_audit/Grid": Task((0,), options=("size",), ending="never", state="index"),
    "CliffWalking": Task((1,), options=("is_slippery",), ending="success", state="index"),
    "CliffWalkingSlippery": Task((1,), options=("is_slippery",), ending="success", state="index"),
    "FrozenLake": Task((1,), options=("is_slippery",), ending="mixed", state="index"),
    "FrozenLake8x8": Task((1,), options=("is_slippery",), ending="mixed", state="index"),
    "Taxi": Task((4,), options=("is_rainy",), ending="success", state="index"),
    "Acrobot": Task(
        (1,), labels.ACROBOT, ending="success", state="columns", angles=2, good_return=-100
    ),
    "Blackjack": Task((1,), labels.BLACKJACK, ("natural", "sab"), ending="mixed"),
    "CartPole": Task((0, 1), labels.CART_POLE, ending="failure", state="columns"),
    "MountainCar": Task(
        (0,),
        labels.MOUNTAIN_CAR,
        ending="success",
        state="columns",
        batched="mountain car",
        good_return=-115,
    ),
    "MountainCarContinuous": Task(
        (0,),
        labels.MOUNTAIN_CAR_CONTINUOUS,
        ending="success",
        state="columns",
        batched="continuous mountain car",
        good_return=90,
    ),
    "Pendulum": Task(
        (1,), labels.PENDULUM, ("g",), ending="never", state="columns", angles=1, batched="pendulum"
    ),
    "Ant": Task(
        (5, 4),
        labels.ANT,
        (HIDE_POSITION, END_UNHEALTHY, SHOW_CONTACTS, USE_CONTACTS),
        ending="failure",
        state="joints",
        hidden=2,
        batched=Locomotion(
            reset_noise=0.1,
            normal_velocity_noise=True,
            healthy=(_height(0.2, 1.0, column=2),),
            position=("xpos", 3),  # The torso's x: the world's own three columns come first.
            alive=1.0,
            torque=0.5,
            contact=5e-4,
        ),
        forward_speed=13,
        screening=GAIT,
        good_return=3500,
        plain_width=27,
    ),
    "HalfCheetah": Task(
        (5, 4),
        labels.HALF_CHEETAH,
        (HIDE_POSITION,),
        ending="never",
        state="joints",
        hidden=1,
        batched=Locomotion(reset_noise=0.1, normal_velocity_noise=True, torque=0.1),
        good_return=3500,
        training_steps=130_000,
        forward_speed=8,
        screening=GAIT,
    ),
    "Hopper": Task(
        (5, 4),
        labels.HOPPER,
        (HIDE_POSITION, END_UNHEALTHY),
        ending="failure",
        state="joints",
        hidden=1,
        batched=Locomotion(
            reset_noise=0.005, speed_limit=10, healthy=_HOPPER_HEALTH, alive=1.0, torque=1e-3
        ),
        forward_speed=5,
        screening=GAIT,
        good_return=3000,
    ),
    "Humanoid": Task(
        (5, 4),
        labels.HUMANOID,
        (HIDE_POSITION, END_UNHEALTHY, SHOW_CONTACTS),
        ending="failure",
        state="joints",
        hidden=2,
        forward_speed=22,
        screening=GAIT,
        good_return=8000,
        training_steps=30_000,
    ),
    "HumanoidStandup": Task(
        (5, 4),
        labels.HUMANOID,
        (HIDE_POSITION, SHOW_CONTACTS),
        ending="never",
        state="joints",
        hidden=2,
    ),
    "InvertedDoublePendulum": Task((5, 4), labels.INVERTED_DOUBLE_PENDULUM, ending="failure"),
    "InvertedPendulum": Task(
        (5, 4),
        labels.INVERTED_PENDULUM,
        ending="failure",
        state="joints",
        batched=Locomotion(reset_noise=0.01, healthy=(_tilt(0.2, column=1),), forward=0, alive=1),
    ),
    "Pusher": Task((5,), labels.PUSHER, ending="never"),  # v4 runs only on MuJoCo 2.
    "Reacher": Task((5, 4), labels.REACHER, ending="never"),
    "Swimmer": Task(
        (5, 4),
        labels.SWIMMER,
        (HIDE_POSITION,),
        ending="never",
        state="joints",
        hidden=2,
        batched=Locomotion(reset_noise=0.1, torque=1e-4),
        forward_speed=3,
        screening=GAIT,
        good_return=130,
    ),
    "Walker2d": Task(
        (5, 4),
        labels.WALKER,
        (HIDE_POSITION, END_UNHEALTHY),
        ending="failure",
        state="joints",
        hidden=1,
        batched=Locomotion(
            reset_noise=0.005,
            speed_limit=10,
            healthy=(_height(0.8, 2.0), _tilt(1.0)),
            alive=1.0,
            torque=1e-3,
        ),
        forward_speed=8,
        screening=GAIT,
        good_return=3500,
        training_steps=70_000,
    ),
}
ENVIRONMENTS = {f"{name}-v{v}": task for name, task in TASKS.items() for v in task.versions}
TABULAR = tuple(env for env, task in ENVIRONMENTS.items() if task.state == "index")


def why_not_allowed(env: str, options: Iterable[str] = ()) -> str | None:
    """Why this environment may not be made, if there is a reason."""
    if env not in ENVIRONMENTS:
        own = "For one of your own, give a task file or a function that makes it."
        return f"{unknown_environment(env)} {own}"
    return why_not_taken(options, ENVIRONMENTS[env])


def why_not_taken(options: Iterable[str], task: Task | None) -> str | None:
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
