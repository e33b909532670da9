"""From the `env` that a user gave to a simulator. A kind of environment is a row of `KINDS`."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from reward_audit.config import HostSettings
from reward_audit.core.errors import InputError
from reward_audit.envs import task_file
from reward_audit.envs.backend import Backend, Options
from reward_audit.envs.built_in import BuiltIn
from reward_audit.envs.hosts import Subprocess
from reward_audit.envs.lanes import LanePool
from reward_audit.envs.own import OwnEnv
from reward_audit.envs.simulator import Simulator
from reward_audit_client import runtime, task_files
from reward_audit_client.resources.common import ENTRY

Env: TypeAlias = str | os.PathLike[str] | Callable[[], Any]
Python: TypeAlias = str | os.PathLike[str]


class EnvKind(NamedTuple):
    what: str
    matches: Callable[[Any], bool]
    open: Callable[[Any, Options, Python | None], Backend]


def is_entry(env: object) -> bool:
    """Whether it is `module:function` or `module:Env-v0`, which name code to run."""
    return isinstance(env, str) and re.fullmatch(ENTRY, env) is not None


# The first that matches is taken.
KINDS = (
    EnvKind("a task file", task_files.is_path, lambda path, *_: task_file.read(path)),
    EnvKind(
        "`module:function`",
        is_entry,
        lambda entry, _, python: _hosted(entry, python, [str(Path.cwd())]),
    ),
    EnvKind("an id", lambda env: isinstance(env, str), lambda id, options, _: BuiltIn(id, options)),
    EnvKind(
        "a function that makes an environment, such as `lambda: gym.make(...)`",
        callable,
        lambda make_env, *_: OwnEnv.in_process(make_env),
    ),
)


def simulator(env: Env, options: Options, python: Python | None = None) -> Simulator:
    """Open any of the `KINDS` of environment. A module may also be in the working folder."""
    if python is not None and not is_entry(env):
        raise InputError(
            "invalid_request",
            "`python` is the interpreter that makes the environment, so give `env` as "
            "`module:function`.",
        )
    for kind in KINDS:
        if kind.matches(env):
            backend = kind.open(env, options, python)
            return Simulator(backend.name, options, backend)
    kinds = ", or ".join(kind.what for kind in KINDS)
    raise InputError("invalid_request", f"`env` is {kinds}. It is a {type(env).__name__}.")


def installed(name: str, entry: str, options: Options, python: Python | None = None) -> Simulator:
    """Open an operator's entry. A job's folder holds what was uploaded, and is not on the path."""
    try:
        backend = _hosted(entry, python, [], name)
    except InputError as error:
        raise InputError(
            "invalid_environment",
            f"The worker could not make {name} from {entry}. Tell its operator. {error}",
        ) from error
    return Simulator(name, options, backend)


def _hosted(
    entry: str, python: Python | None, folders: Sequence[str], name: str | None = None
) -> OwnEnv:
    if python is None:
        python, folders = sys.executable, [*folders, *filter(None, sys.path)]
    if (found := shutil.which(Path(python).expanduser())) is None:
        raise InputError(
            "invalid_environment",
            f"There is no interpreter at {python}. Give the path of one, such as .venv/bin/python.",
        )
    # A link is not followed: a virtual environment is known by where its link lies.
    connect = partial(Subprocess, entry, str(Path(found).absolute()), folders, HostSettings())
    return OwnEnv(LanePool(connect, runtime.threads(), name, entry))
