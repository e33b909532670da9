"""Inputs and the original's outputs, which travel in an exported model's metadata."""

from typing import Annotated

from msgspec import Meta, Struct

PARITY_KEY = "reward_audit.parity"


class Parity(Struct, omit_defaults=True):
    """Each list is an array, flattened, with a row for each reward."""

    state: list[float]
    action: list[float]
    next_state: list[float]
    done: list[bool]
    reward: Annotated[list[float], Meta(min_length=1)]
    previous_action: list[float] = []
    terms: Annotated[list[float], Meta(description="With a column for each.")] = []
    info: dict[str, list[float]] = {}
