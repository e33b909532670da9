"""The calls that one environment answers. What they take and give is plain data and arrays."""

from __future__ import annotations

import importlib
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import infos
from .adapters import adapted
from .errors import Refusal
from .skeleton import skeleton
from .tensors import Array

POSE = "_qpos"  # Asked for by just this name, it is MuJoCo's `qpos` after the step.
MOST_FRAMES = 12


class Reply(NamedTuple):
    """An `Outcome`, with its `info` packed."""

    next_state: Array
    reward: Array
    done: Array
    truncated: Array
    info_shapes: dict[str, Any]
    info_numbers: Array
    restarted: Array | bool
    divergences: int


class Host:
    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self._adapter: Any = None

    def answer(self, call: str, arguments: Sequence[Any]) -> Any:
        if self._adapter is not None:
            self._adapter.busy_lane = None
        return getattr(self, call)(*arguments)

    def fault(self, error: BaseException) -> dict[str, Any]:
        """What there is to say of an exception that `answer` raised."""
        if isinstance(error, Refusal):
            return {"refusal": str(error)}
        frames = traceback.extract_tb(error.__traceback__)
        plumbing = Path(__file__).parent, Path(importlib.__file__).parent
        own = [
            f for f in frames if Path(f.filename).parent not in plumbing and f.filename[0] != "<"
        ]
        return {
            "summary": f"{type(error).__name__}: {str(error)[:300]}",
            "place": f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else "",
            "traceback": "".join(traceback.format_list(own[-MOST_FRAMES:])).rstrip(),
            "lane": self._adapter and self._adapter.busy_lane,
            "lacks_module": isinstance(error, ModuleNotFoundError),
        }

    def open(self) -> dict[str, Any]:
        """Make the environment, and say what it is."""
        found = self._adapter = adapted(self._make)
        dropped = [
            f"The observation's part `{name}` holds no fixed count of numbers, and was left out."
            for name in found.layout.dropped
        ]
        return {
            "name": found.name,
            "observation_space": found.layout.space,
            "parted": found.layout.parted,
            "action_space": found.action_space,
            "time_limit": found.time_limit,
            "lanes": found.num_lanes,
            "resets_singly": found.resets_singly,
            "labels": found.labels,
            "notes": [*dropped, *found.notes],
            "description": _description(self._make),
        }

    def grow(self, count: int) -> None:
        self._adapter.grow(count)

    def reset(self, lanes: Array, seeds: Array, whole: bool) -> Any:
        return self._adapter.reset(lanes, seeds, whole)

    def step(self, lanes: Array, actions: Array, patterns: Sequence[str]) -> Reply:
        actions = actions.astype(self._adapter.action_space["low"].dtype)
        outcome = self._adapter.step(lanes, actions, tuple(patterns))
        if POSE in patterns:
            outcome.info[POSE] = self._adapter.joints(lanes)[0].astype(float)
        states, reward, done, truncated, info, restarted, divergences = outcome
        shapes, numbers = infos.packed(info, len(lanes))
        return Reply(states, reward, done, truncated, shapes, numbers, restarted, divergences)

    def skeleton(self) -> dict[str, Any] | None:
        physics = self._adapter.physics()
        return None if physics is None else skeleton(physics)

    def moves(self) -> Any:
        return self._adapter.moves()

    def joints(self, lanes: Array) -> Any:
        return self._adapter.joints(lanes)

    def close(self) -> None:
        adapter, self._adapter = self._adapter, None
        if adapter is not None:
            adapter.close()


def _description(make: Any) -> dict[str, Any]:
    """The function's attribute `description`: a dict, or what `reward_audit.describe` put there."""
    given: Any = getattr(make, "description", {})
    if hasattr(given, "__struct_fields__"):
        return {name: getattr(given, name) for name in given.__struct_fields__}
    return given if isinstance(given, dict) else {}
