"""Decide which part of a transition goes into which input of a model, and in what form."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch, is_discrete
from reward_audit.models.onnx_file import Port
from reward_audit.models.parts import ACTIONS, STATES, values_of
from reward_audit_client.resources.signature import Role, Signature, part_of

CONVENTIONAL: tuple[tuple[str, ...], ...] = (
    ("state",),
    ("state", "action"),
    ("state", "next_state"),
    ("state", "action", "next_state"),
)
EVERY_ROLE = "state, action, next_state, done, previous_action"
NOUNS = {
    "state": "observations",
    "next_state": "observations",
    "action": "actions",
    "previous_action": "actions",
    "done": "flags",
}


@dataclass(frozen=True)
class Piece:
    """A role or an `info.KEY` within an input; `classes` is its width, if it is one-hot."""

    role: str
    shape: tuple[int, ...]
    classes: int | None = None

    @property
    def width(self) -> int:
        return self.classes or math.prod(self.shape)

    def __str__(self) -> str:
        return f"one-hot {self.role}" if self.classes else self.role


@dataclass(frozen=True)
class Feed:
    """What goes into one input, and the shape of one row of it."""

    port: Port
    pieces: tuple[Piece, ...]
    shape: tuple[int, ...]
    channels_first: bool = False

    def __str__(self) -> str:
        moved = ", channels first" if self.channels_first else ""
        return " + ".join(map(str, self.pieces)) + moved


class Layout:
    """Reads a model's inputs against some data. `counts` are the sizes of its discrete spaces."""

    def __init__(self, data: Batch, signature: Signature, counts: dict[Role, int]) -> None:
        self._data, self._signature = data, signature
        self._counts = {str(role): count for role, count in counts.items()}
        if actions := signature.action_count or counts.get("action"):
            self._counts["action"] = self._counts["previous_action"] = actions

    def feeds(self, ports: list[Port]) -> list[Feed]:
        stated = self._signature.inputs
        names = [port.name for port in ports]
        if stated is not None:
            if set(stated) != set(names) or not all(stated.values()):
                raise InputError(
                    "invalid_signature",
                    f"The signature must say what goes into each of the model's inputs {names}; "
                    f"it has {stated}.",
                )
            return [self._feed(port, (tuple(stated[port.name]),)) for port in ports]
        roles = [part_of(name) for name in names]
        if roles == [None]:
            return [self._feed(ports[0], CONVENTIONAL)]
        named = [role for role in roles if role is not None]
        if not ports or len(set(named)) != len(ports):
            raise InputError(
                "unknown_inputs",
                f"Inputs are bound by name, never by position, and the model's are {names}. Name "
                f"each {EVERY_ROLE} or info.KEY, or give a signature with `inputs`.",
            )
        return [self._feed(port, ((role,),)) for port, role in zip(ports, named, strict=True)]

    def _feed(self, port: Port, readings: tuple[tuple[str, ...], ...]) -> Feed:
        if len(readings) == 1 and len(readings[0]) == 1:
            return self._single(port, readings[0][0])
        options = [
            pieces
            for roles in readings
            for pieces in product(*map(self._forms, roles))
            if len({bool(p.classes) for p in pieces if p.role in STATES}) <= 1
        ]
        wanted = port.shape[1:]
        if len(wanted) > 1 and readings is CONVENTIONAL and len(self._shape("state")) > 1:
            return self._single(port, "state")
        width = None if None in wanted else math.prod(n for n in wanted if n)
        fits = [p for p in options if width in (None, sum(piece.width for piece in p))]
        if len(fits) == 1:
            shape = tuple(n for n in wanted if n) if width else (sum(p.width for p in fits[0]),)
            return Feed(port, fits[0], shape)
        listed = "; ".join(
            f"{' + '.join(map(str, p))} ({sum(piece.width for piece in p)})"
            for p in fits or options
        )
        raise InputError(
            "ambiguous_layout" if fits else "shape_mismatch",
            f"The model's input `{port.name}` has {width or 'any number of'} columns, and on this "
            f"data {'several readings fit' if fits else 'no reading fits'}: {listed}. Check that "
            "the data is the model's, or give a signature with `inputs`.",
        )

    def _single(self, port: Port, role: str) -> Feed:
        wanted, held = port.shape[1:], self._shape(role)
        plain = (Piece(role, held),)

        def fits(shape: tuple[int, ...]) -> bool:
            return len(shape) == len(wanted) and all(
                w in (None, n) for w, n in zip(wanted, shape, strict=True)
            )

        if fits(held) or not port.shape:
            return Feed(port, plain, held)
        if len(held) == 3 and fits(first := (held[2], *held[:2])):
            return Feed(port, plain, first, channels_first=True)
        size = math.prod(n or 1 for n in wanted)
        if size == math.prod(held) and min(len(held), sum(n != 1 for n in wanted)) <= 1:
            return Feed(port, plain, tuple(n or 1 for n in wanted))
        if len(wanted) == 1 and (largest := self._largest_index(role)) is not None:
            if largest < size and self._counts.get(role, size) == size:
                return Feed(port, (Piece(role, held, size),), (size,))
            seen = f"take {self._counts.get(role, largest + 1)} values"
        else:
            seen = f"have {_describe(held)}"
        raise InputError(
            "shape_mismatch",
            f"The model's input `{port.name}` has {_describe(wanted)}, the dataset's "
            f"{NOUNS.get(role, f'values of `{role}`')} {seen}. Use data from the task that the "
            "model was trained on, with rows on the model's first axis, or give a signature.",
        )

    def _forms(self, role: str) -> list[Piece]:
        """Within a concatenation a discrete value may stand as its number or one-hot."""
        forms = [Piece(role, self._shape(role))]
        largest = self._largest_index(role)
        if largest is not None and (role in self._counts or is_discrete(self._values(role))):
            forms.append(
                Piece(role, self._shape(role), self._counts.get(role, max(largest + 1, 2)))
            )
        return forms[-1:] if role in ACTIONS and self._signature.action_count else forms

    def _values(self, role: str) -> Array:
        return values_of(self._data, role.removeprefix("previous_"))

    def _shape(self, role: str) -> tuple[int, ...]:
        picked = self._signature.observation_columns
        if picked is not None and role in STATES:
            return (len(picked),)
        return self._values(role).shape[1:]

    def _largest_index(self, role: str) -> int | None:
        """The largest value, if the role's values could be the numbers of discrete choices."""
        roles: tuple[str, ...] = STATES if role in STATES else (role,)
        if role not in (*STATES, *ACTIONS) or self._values(role)[0].size != 1:
            return None
        values = np.concatenate([self._values(each) for each in roles])
        whole = values.min() >= 0 and (values % 1 == 0).all()
        return int(values.max()) if whole else None


def _describe(shape: tuple[int | None, ...]) -> str:
    if len(shape) > 1:
        return f"shape {shape}"
    return "1 column" if shape in ((), (1,)) else f"{shape[0]} columns"
