"""The row of numbers that features are functions of, and what each of them is called."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reward_audit.core.transitions import Array, Batch, columns, is_discrete

Role = Literal[
    "state", "action", "next_state", "done", "previous_action", "action_change", "state_change"
]
NAMES = {"state": "obs", "next_state": "next_obs", "state_change": "obs_change"}
# Each is the first less the second.
CHANGES = {"action_change": ("action", "previous_action"), "state_change": ("next_state", "state")}


@dataclass(frozen=True)
class Block:
    """One part of a transition: its columns or, if it is discrete, an indicator per class."""

    role: Role
    width: int
    classes: tuple[int, ...] = ()

    def __call__(self, batch: Batch) -> Array:
        values = columns(part(batch, self.role))
        return np.asarray(values == np.array(self.classes)) if self.classes else values

    @property
    def names(self) -> list[str]:
        name = NAMES.get(self.role, self.role)
        if self.classes:
            return [f"[{name}={value}]" for value in self.classes]
        return [name] if self.role == "done" else [f"{name}[{i}]" for i in range(self.width)]


@dataclass(frozen=True)
class Variables:
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, data: Batch, *roles: Role) -> "Variables":
        def block(role: Role) -> Block:
            values = part(data, role)
            classes = tuple(np.unique(values).tolist()) if is_discrete(values) else ()
            if classes and role == "action_change":
                classes = (0,)  # Between choices, all that counts is whether it is the same.
            return Block(role, len(classes) or values[0].size, classes)

        return cls(tuple(map(block, roles)))

    @classmethod
    def columns(cls, data: Batch, *roles: Role) -> "Variables":
        """The columns as they are, discrete or not."""
        return cls(tuple(Block(role, part(data, role)[0].size) for role in roles))

    def __call__(self, batch: Batch) -> Array:
        return np.concatenate([block(batch) for block in self.blocks], axis=1, dtype=np.float64)

    @property
    def names(self) -> list[str]:
        return [name for block in self.blocks for name in block.names]

    def indices(self, role: str) -> list[int]:
        roles = [block.role for block in self.blocks for _ in range(block.width)]
        return [i for i, each in enumerate(roles) if each == role]

    @property
    def indicators(self) -> set[int]:
        """The variables that are only ever 0 or 1."""
        binary = [block.role for block in self.blocks if block.classes or block.role == "done"]
        return {i for role in binary for i in self.indices(role)}


def remembered(data: Batch) -> tuple[Role, ...]:
    """What to add for a reward that reads the previous action.

    A penalty on the action's rate is one square of its change, but three products of the actions.
    """
    return ("previous_action", "action_change") if data.discrete_actions else ("action_change",)


def part(batch: Batch, role: Role) -> Array:
    if role not in CHANGES:
        return np.asarray(getattr(batch, role))
    later, earlier = (getattr(batch, each) for each in CHANGES[role])
    kind = np.int64 if is_discrete(later) else np.float64
    return np.asarray(later.astype(kind) - earlier.astype(kind))
