"""From the `env` that a user gave to a simulator."""

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from reward_audit.core.errors import InputError
from reward_audit.simulation import tasks
from reward_audit.simulation.gym_batches import AnyEnv
from reward_audit.simulation.simulator import Simulator
from reward_audit_client import task_files

Env: TypeAlias = str | os.PathLike[str] | Callable[[], AnyEnv]


def simulator(env: Env, options: Mapping[str, Any]) -> Simulator:
    """From an id, a task file, or a function that makes an environment."""
    if isinstance(env, str) and not task_files.is_path(env):
        return Simulator(env, dict(options))
    if isinstance(env, str | os.PathLike):
        return tasks.load(env, options)
    if options or not callable(env):
        raise InputError(
            "invalid_request",
            "`env` is an id or a task file, which may have `env_options`, or a function that makes "
            "an environment, such as `lambda: gym.make(...)`.",
        )
    return Simulator.of(env)
