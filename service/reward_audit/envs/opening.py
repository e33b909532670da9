"""From the `env` that a user gave to a simulator."""

import os
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import gymnasium as gym

from reward_audit.core.errors import InputError
from reward_audit.envs import task_file
from reward_audit.envs.gym_batches import AnyEnv
from reward_audit.envs.simulator import Simulator
from reward_audit_client import task_files

Env: TypeAlias = str | os.PathLike[str] | Callable[[], AnyEnv]


def simulator(env: Env, options: Mapping[str, Any]) -> Simulator:
    """From an id, a task file, or a function that makes an environment."""
    if isinstance(env, str) and not task_files.is_path(env):
        return Simulator(env, dict(options))
    if isinstance(env, str | os.PathLike):
        return task_file.load(env, options)
    if not callable(env):
        raise InputError(
            "invalid_request",
            "`env` is an id, a task file, or a function that makes an environment, such as "
            f"`lambda: gym.make(...)`. It is a {type(env).__name__}.",
        )
    own = Simulator.of(env)
    return replace(own, options={**own.options, **options})


def installed(name: str, entry: str, options: Mapping[str, Any]) -> Simulator:
    """From an operator's `module:function`, or `module:Env-v0` for one that a module registers."""

    def make() -> Any:
        try:
            if entry.rpartition(":")[2].isidentifier():
                return pkgutil.resolve_name(entry)()
            return gym.make(entry, disable_env_checker=True)
        except Exception as error:
            raise InputError(
                "invalid_environment",
                f"The worker could not make {name} from {entry}: {type(error).__name__}: "
                f"{str(error)[:300]}. Tell its operator.",
            ) from error

    return replace(simulator(make, options), id=name)
