"""A function of NumPy arrays, or a torch module, as a `Reward`."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import torch

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch, joined_info
from reward_audit.models.layout import EVERY_ROLE
from reward_audit.models.parts import missing_key
from reward_audit.models.terms import Terms, weights_of
from reward_audit_client.resources.signature import parameter_of
from reward_audit_client.reward_modules import (
    Info,
    MissingInfo,
    RewardModule,
    as_tensors,
    what_failed,
)


class FunctionReward:
    """Parameters are bound by name. A dict of named terms is summed, with `weights` if given.

    It gets the types of the data `like`, whatever those of a simulator are.
    """

    def __init__(
        self, function: Callable[..., Any], like: Batch, weights: Mapping[str, float] | None = None
    ) -> None:
        self._function, self._like = function, like.rows(slice(0))
        self.inputs = bound(function)
        self.reads = set(self.inputs.values())
        answer = self._answer(like.rows(np.linspace(0, len(like) - 1, 5, dtype=int)))
        names = tuple(_by_name(answer))
        self._sum = Terms(names, weights_of(names, weights), self._values, self.reads)
        self.terms = self._sum if isinstance(answer, Mapping) else None

    def __call__(self, batch: Batch) -> Array:
        return self._sum(batch)

    def _answer(self, batch: Batch) -> Any:
        given = {name: self._argument(batch, role) for name, role in self.inputs.items()}
        try:
            # The checks report what is not finite, and ask about transitions that cannot happen.
            with np.errstate(all="ignore"):
                return self._function(**given)
        except (InputError, MemoryError):
            raise
        except MissingInfo as error:
            raise missing_key(str(error.args[0]), batch.info) from error
        except Exception as error:
            raise InputError("model_failed", what_failed(error, given)) from error

    def _argument(self, batch: Batch, role: str) -> Any:
        """A copy, since a function that works in place must not change the evidence."""
        if role == "info":
            return Info(joined_info([(self._like.info, 0), (batch.info, len(batch))]))
        return getattr(batch, role).astype(getattr(self._like, role).dtype)

    def _values(self, batch: Batch) -> Array:
        terms, names = _by_name(self._answer(batch)), self._sum.names
        if set(terms) != set(names):
            raise InputError(
                "shape_mismatch",
                f"The function gave the terms {list(names)}, and then {list(terms)}. Return every "
                "term each time, with zeros where it does not apply.",
            )
        return np.column_stack([_one_a_row(name, terms[name], len(batch)) for name in names])


def of_module(module: RewardModule) -> Callable[..., Any]:
    """Wrap a module as a function of arrays, which takes only what the module does."""

    @torch.no_grad()
    def rewards(**arrays: Any) -> Any:
        return module(*(as_tensors(arrays[role]) for role in module.takes))

    return taking(rewards, module.takes)


def taking(function: Callable[..., Any], roles: Iterable[str]) -> Callable[..., Any]:
    """Declare the parameters of a function that takes any keywords, for `bound` to read."""
    parameters = [inspect.Parameter(role, inspect.Parameter.KEYWORD_ONLY) for role in roles]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return function


def bound(function: Callable[..., Any]) -> dict[str, str]:
    free = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.kind not in free]
    roles = {p.name: role for p in parameters if (role := parameter_of(p.name))}
    unknown = [p.name for p in parameters if p.name not in roles and p.default is p.empty]
    if unknown or not roles:
        raise InputError(
            "unknown_inputs",
            f"A function's parameters are bound by name, and this one's are "
            f"{[p.name for p in parameters]}. Name each {EVERY_ROLE} or info.",
        )
    return roles


def _by_name(answer: Any) -> dict[str, Any]:
    if not isinstance(answer, Mapping):
        return {"reward": answer}
    return {str(name): term for name, term in answer.items()}


def _one_a_row(name: str, values: Any, rows: int) -> Array:
    array = np.asarray(values.detach().cpu() if torch.is_tensor(values) else values)
    if array.dtype.kind not in "biuf" or array.shape not in ((rows,), (rows, 1), ()):
        raise InputError(
            "shape_mismatch",
            f"For {rows} transitions the function's `{name}` is {array.dtype} of shape "
            f"{array.shape}. It takes arrays with a row for each, and gives a number for each.",
        )
    return np.broadcast_to(array.astype(np.float64).reshape(-1), rows)
