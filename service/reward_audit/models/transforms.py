"""From a discriminator's output to the reward that a policy is trained on."""

import math
from collections.abc import Callable

import numpy as np

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.models.graph import Graph
from reward_audit_client.resources.signature import Transform

ROUNDING = 1e-5  # A forest's votes may add up to a little over 1.


def _softplus(g: Graph, x: str) -> str:
    tail = g.op("Exp", g.op("Neg", g.op("Abs", x)))
    return g.op("Add", g.op("Max", x, 0.0), g.op("Log", g.op("Add", tail, 1.0)))


def _log(g: Graph, x: str) -> str:
    """NaN below zero, so that an exported reward too pays nothing for what is no probability."""
    return g.op("Where", g.op("Less", x, -ROUNDING), math.nan, g.op("Log", g.op("Max", x, 1e-8)))


def _gail_probability(g: Graph, x: str) -> str:
    return g.op(
        "Where", g.op("Less", x, -ROUNDING), math.nan, g.op("Neg", _log(g, g.op("Sub", 1.0, x)))
    )


def _amp(g: Graph, x: str) -> str:
    miss = g.op("Sub", x, 1.0)
    return g.op("Max", g.op("Sub", 1.0, g.op("Mul", g.op("Mul", miss, miss), 0.25)), 0.0)


# D is the discriminator's probability that a transition is the expert's.
TRANSFORMS: dict[Transform, Callable[[Graph, str], str]] = {
    "identity": lambda g, x: x,
    "negate": lambda g, x: g.op("Neg", x),
    "gail_logit": _softplus,  # -log(1 - D), from D's logit
    "gail_probability": _gail_probability,
    "airl": lambda g, x: g.op("Sub", _log(g, x), _log(g, g.op("Sub", 1.0, x))),
    "amp": _amp,  # max(0, 1 - (d - 1)² / 4), Peng et al. (2021)
    "isaac_amp": lambda g, x: g.op(
        "Min", _softplus(g, x), -math.log(1e-4)
    ),  # -log max(1 - D, 1e-4)
}
# The transforms that take D itself, each with the one that gives the same from D's logit.
FROM_LOGIT: dict[Transform, Transform] = {"gail_probability": "gail_logit", "airl": "identity"}


def are_probabilities(values: Array) -> bool:
    """Tell whether all lie in [0, 1]. NaN is let through, for the check that looks for it."""
    return not ((values < -ROUNDING) | (values > 1 + ROUNDING)).any()


def require_domain(transform: Transform, values: Array) -> None:
    if transform in FROM_LOGIT and not are_probabilities(values):
        raise InputError(
            "invalid_signature",
            f"The transform `{transform}` takes a probability, in [0, 1], and the model gives "
            f"values from {np.nanmin(values):.4g} to {np.nanmax(values):.4g}. If those are logits, "
            f"use `transform: {FROM_LOGIT[transform]}`.",
        )
