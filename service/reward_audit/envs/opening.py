"""From the `env` that a user gave to a simulator. A kind of environment is a row of `KINDS`."""

import os
import pkgutil
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym

from reward_audit.core.errors import InputError
from reward_audit.envs import task_file
from reward_audit.envs.backend import Backend, Options
from reward_audit.envs.built_in import BuiltIn
from reward_audit.envs.dynamics import SimulatorError
from reward_audit.envs.gym_batches import AnyEnv
from reward_audit.envs.own import OwnEnv
from reward_audit.envs.simulator import Simulator
from reward_audit_client import task_files

Env: TypeAlias = str | os.PathLike[str] | Callable[[], AnyEnv]
Python: TypeAlias = str | os.PathLike[str]


class EnvKind(NamedTuple):
    what: str
    matches: Callable[[Any], bool]
    open: Callable[[Any, Options], Backend]


def is_entry(env: object) -> bool:
    """Whether it is `module:function` or `module:Env-v0`, which name code to run."""
    return isinstance(env, str) and re.fullmatch(r"[\w.]+:[\w./-]+", env) is not None


def _maker(entry: str) -> Any:
    if entry.rpartition(":")[2].isidentifier():
        return pkgutil.resolve_name(entry)
    return partial(gym.make, entry, disable_env_checker=True)


# The first that matches is taken.
KINDS = (
    EnvKind("a task file", task_files.is_path, lambda path, _: task_file.read(path)),
    EnvKind("`module:function`", is_entry, lambda entry, _: OwnEnv(_maker(entry))),
    EnvKind("an id", lambda env: isinstance(env, str), BuiltIn),
    EnvKind(
        "a function that makes an environment, such as `lambda: gym.make(...)`",
        callable,
        lambda make_env, _: OwnEnv(make_env),
    ),
)


def simulator(env: Env, options: Options, python: Python | None = None) -> Simulator:
    """Open any of the `KINDS` of environment."""
    for kind in KINDS:
        if kind.matches(env):
            backend = kind.open(env, options)
            return Simulator(backend.name, options, backend)
    kinds = ", or ".join(kind.what for kind in KINDS)
    raise InputError("invalid_request", f"`env` is {kinds}. It is a {type(env).__name__}.")


def installed(name: str, entry: str, options: Options, python: Python | None = None) -> Simulator:
    """Open an operator's `module:function`, or `module:Env-v0` for one that a module registers."""
    with _telling_the_operator(name, entry):
        backend = OwnEnv(_maker(entry), name)
    return Simulator(name, options, backend)


@contextmanager
def _telling_the_operator(name: str, entry: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, SimulatorError) else error
        raise InputError(
            "invalid_environment",
            f"The worker could not make {name} from {entry}: {type(cause).__name__}: "
            f"{str(cause)[:300]}. Tell its operator.",
        ) from error
