"""The kinds of environment that can be audited. A new kind is a file, and a row here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .adapter import Adapter
from .errors import Refusal
from .functional import Functional
from .gymnasium_single import OLD_API, GymnasiumSingle
from .gymnasium_vector import GymnasiumVector
from .managers import Managers

# The first that takes it is used. Isaac Lab's environments are also Gymnasium's.
ADAPTERS: tuple[type[Adapter], ...] = (Managers, Functional, GymnasiumVector, GymnasiumSingle)


def adapted(make: Callable[[], Any]) -> Adapter:
    env = make()
    for adapter in ADAPTERS:
        if adapter.takes(env):
            return adapter(env, make)
    if any(each.__module__.startswith("gym.") for each in type(env).__mro__):
        raise Refusal(f"This environment is one of the package `gym`. {OLD_API}")
    raise Refusal(
        "The function must return an environment of Gymnasium (single or vector), mjlab, Isaac "
        f"Lab, MuJoCo Playground or Brax; it returned a {type(env).__name__}."
    )
