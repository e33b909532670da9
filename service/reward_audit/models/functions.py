"""A function of NumPy arrays, or a torch module, as a `Reward`."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_args

import numpy as np
import torch

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch
from reward_audit_client.resources.signature import Role, role_of

ROWS_PER_CALL = 8192
NUMBERS_PER_CALL = 2_000_000
ROLES: tuple[Role, ...] = get_args(Role)


class FunctionReward:
    """Parameters are bound by name. A dict of named terms is summed.

    It gets the types of the data `like`, whatever those of a simulator are.
    """

    def __init__(self, function: Callable[..., Any], like: Batch) -> None:
        self._function, self._like = function, like.rows(slice(0))
        self.inputs = _bound(function)

    def __call__(self, batch: Batch) -> Array:
        if len(batch) == 0:
            return np.zeros(0)
        step = max(1, min(ROWS_PER_CALL, NUMBERS_PER_CALL // batch.state[0].size))
        parts = [batch.rows(slice(i, i + step)) for i in range(0, len(batch), step)]
        return np.concatenate([self._rewards(part) for part in parts])

    def _rewards(self, batch: Batch) -> Array:
        # Copies, since a function that works in place must not change the evidence.
        given = {
            name: getattr(batch, role).astype(getattr(self._like, role).dtype)
            for name, role in self.inputs.items()
        }
        # The checks report what is not finite, and ask about transitions that cannot happen.
        with np.errstate(all="ignore"):
            answer = self._function(**given)
            terms = answer if isinstance(answer, Mapping) else {"reward": answer}
            rewards = [_one_a_row(name, term, len(batch)) for name, term in terms.items()]
            return sum(rewards, np.zeros(len(batch)))


def of_module(module: torch.nn.Module) -> Callable[..., Any]:
    """A module that takes the four usual tensors, as a function of arrays."""

    @torch.no_grad()
    def rewards(state: Array, action: Array, next_state: Array, done: Array) -> Any:
        return module(*map(torch.as_tensor, (state, action, next_state, done)))

    return rewards


def _bound(function: Callable[..., Any]) -> dict[str, Role]:
    free = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.kind not in free]
    bound = {p.name: role for p in parameters if (role := role_of(p.name))}
    unknown = [p.name for p in parameters if p.name not in bound and p.default is p.empty]
    if unknown or not bound:
        raise InputError(
            "unknown_inputs",
            f"A function's parameters are bound by name, and this one's are "
            f"{[p.name for p in parameters]}. Name each {', '.join(ROLES[:-1])} or {ROLES[-1]}.",
        )
    return bound


def _one_a_row(name: str, values: Any, rows: int) -> Array:
    array = np.asarray(values.detach().cpu() if torch.is_tensor(values) else values)
    if array.dtype.kind not in "biuf" or array.shape not in ((rows,), (rows, 1), ()):
        raise InputError(
            "shape_mismatch",
            f"For {rows} transitions the function's `{name}` is {array.dtype} of shape "
            f"{array.shape}. It takes arrays with a row for each, and gives a number for each.",
        )
    return np.broadcast_to(array.astype(np.float64).reshape(-1), rows)
