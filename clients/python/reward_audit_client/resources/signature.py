"""How to feed a model whose inputs or output do not speak for themselves."""

import re
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from reward_audit_client.resources.common import Name

Role = Literal["state", "action", "next_state", "done", "previous_action"]
INFO = "info."  # Before a key of `info`, in the name of a model's input or a dataset's column.
# What goes into a model's input: a role, or a key of `info`.
Part = Annotated[str, Meta(pattern=rf"^({'|'.join(get_args(Role))}|info\..+)$", max_length=200)]
Transform = Literal[
    "identity", "negate", "gail_logit", "gail_probability", "airl", "amp", "isaac_amp"
]
# Metadata of an export: the names of its terms, whose outputs follow that of their sum.
TERMS_KEY = "reward_audit.terms"
MAX_TERMS = 200
_STATE, _ACTION = r"(states?|obs|observations?|s)", r"(actions?|acts?|a|u)"
SPELLINGS: dict[Role, str] = {
    "state": rf"(cur|current)?{_STATE}(t|0)?",
    "action": rf"{_ACTION}t?",
    "next_state": rf"(next|new){_STATE}|{_STATE}(next|prime|tp1|2)|sp|ns",
    "done": r"(is)?(dones?|terminals?|terminated|terminations?)",
    "previous_action": rf"(prev|previous|last|old){_ACTION}|{_ACTION}(prev|previous|last|tm1)",
}


def role_of(name: str) -> Role | None:
    plain = re.sub(r"^(inputs?|serving_default)_|[:.]\d+$|_input$", "", name.lower())
    plain = re.sub(r"[\W_]", "", plain.replace("'", "prime"))
    return next((role for role, known in SPELLINGS.items() if re.fullmatch(known, plain)), None)


def part_of(name: str) -> str | None:
    """What a model's input of this name takes: `info.KEY` as it is, or a role."""
    return name if name.startswith(INFO) else role_of(name)


def parameter_of(name: str) -> str | None:
    """What a function's parameter of this name takes: all of `info`, or a role."""
    return "info" if name.lower() in ("info", "infos") else role_of(name)


class Signature(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Each field is optional. Columns are picked first, then normalised, then clipped."""

    inputs: Annotated[
        dict[str, list[Part]] | None,
        Meta(description="For each input of the model, what is concatenated into it."),
    ] = None
    action_count: Annotated[int, Meta(ge=2, le=100_000)] | None = None
    observation_columns: list[Annotated[int, Meta(ge=0)]] | None = None
    observation_mean: list[float] | None = None
    observation_std: list[Annotated[float, Meta(gt=0)]] | None = None
    observation_clip: Annotated[float, Meta(gt=0)] | None = None
    output: Annotated[str | None, Meta(description="Which of the model's outputs.")] = None
    output_column: Annotated[int, Meta(ge=0, description="Which of its columns.")] | None = None
    transform: Transform = "identity"
    reduce: Annotated[
        Literal["mean", "min", "max"] | None,
        Meta(description="How to combine an ensemble's columns, after the transform."),
    ] = None
    terms: (
        Annotated[
            dict[Name, float],
            Meta(
                min_length=1,
                max_length=MAX_TERMS,
                description="The weight of each term: an output of that name, else a column.",
            ),
        ]
        | None
    ) = None
