"""A torch module, an imitation `RewardNet` or a function, wrapped to take transitions."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, get_args

import torch
from torch import Tensor, nn

from reward_audit_client.errors import UsageError
from reward_audit_client.resources.signature import Role, parameter_of

ROLES: tuple[str, ...] = get_args(Role)
DEFAULT_ROLES = ROLES[:4]


class RewardModule(nn.Module):
    """A reward as a module: `forward` takes these tensors, and gives rewards or a dict of terms.

    `info`, if it takes that, comes last and is a dict of tensors.
    """

    takes: tuple[str, ...] = DEFAULT_ROLES


class MissingInfo(KeyError):
    """A reward asked `info` for a key that it lacks."""


class Info(dict[str, Any]):
    """A reward's parameter `info`. Its missing key can be told from any other `KeyError`."""

    def __missing__(self, key: str) -> NoReturn:
        raise MissingInfo(key)


def as_tensors(arrays: Any) -> Any:
    """Copy an array, or each of a dict's."""
    return _each(torch.tensor, arrays)


def _each(function: Callable[[Any], Any], values: Any) -> Any:
    if isinstance(values, dict):
        return type(values)({key: function(each) for key, each in values.items()})
    return function(values)


def what_failed(error: BaseException, given: Mapping[str, Any]) -> str:
    """Describe an error inside a user's reward, with the arguments that it was called with."""

    def described(values: Any) -> str:
        if isinstance(values, Mapping):
            each = ", ".join(f"{key!r}: {described(v)}" for key, v in list(values.items())[:20])
            return f"{{{each}{', ...' if len(values) > 20 else ''}}}"
        return f"{values.dtype} of shape {tuple(values.shape)}"

    arguments = "; ".join(f"`{name}`: {described(values)}" for name, values in given.items())
    reason = " ".join(str(error).split())[-300:].rstrip(".")
    return (
        f"The function or module raised {type(error).__name__}: {reason}. It is called with a row "
        f"for each transition, and was given {arguments}."
    )


def as_reward_module(module: Any, inputs: Sequence[Role] | None = None) -> RewardModule:
    """Wrap a copy of a module or a function to take transitions, in eval mode on the CPU."""
    if not callable(module):
        raise UsageError(f"A model is a torch module or a function, not a {type(module).__name__}.")
    if isinstance(module, nn.Module):
        module = cpu_copy(module)
    is_reward_net = hasattr(module, "predict_processed")
    return (_Processed(module) if is_reward_net else _Bound(module, inputs)).eval()


def cpu_copy(module: nn.Module) -> nn.Module:
    """Copy a module, less what only compiles it or spreads it over devices."""
    # The hooks of `weight_norm` and `spectral_norm` keep a computed weight, which deepcopy refuses.
    computed = {
        id(value): value.detach().clone()
        for part in module.modules()
        for value in vars(part).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    try:
        with torch.no_grad():  # Or the parameters of a TorchScript copy are no leaves.
            copied = _unwrapped(copy.deepcopy(_inner(module), computed)).cpu()
    except Exception as error:
        raise UsageError(
            f"A module is run as a copy, and this one cannot be copied ({type(error).__name__}: "
            f"{str(error)[:200]}). Give a function that calls it."
        ) from error
    # Neither NumPy nor onnxruntime's CPU has bfloat16. float32 holds each of its values exactly.
    held = {tensor.dtype for tensor in (*copied.parameters(), *copied.buffers())}
    return copied.float() if torch.bfloat16 in held else copied


def _inner(module: nn.Module) -> nn.Module:
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _inner(module.module)
    compiled = dict(module.named_children()).get("_orig_mod")
    return module if compiled is None else _inner(compiled)


def _unwrapped(module: nn.Module) -> nn.Module:
    for name, child in list(module.named_children()):
        if (inner := _unwrapped(_inner(child))) is not child:
            setattr(module, name, inner)
    return module


def _needed(module: Callable[..., Any]) -> list[str]:
    """The parameters that have no default, or whose names say what they take."""
    forward = getattr(module, "forward", module)
    if isinstance(forward, torch.ScriptMethod | torch.jit.ScriptFunction):
        schema: Any = forward.schema
        listed = [(a.name, not a.has_default_value()) for a in schema.arguments]
    else:
        listed = [
            (n, p.default is p.empty) for n, p in inspect.signature(forward).parameters.items()
        ]
    return [
        name for name, required in listed if name != "self" and (required or parameter_of(name))
    ]


class _Bound(RewardModule):
    """A module or a function with the usual inputs, and the previous action or `info` if named."""

    def __init__(self, module: Callable[..., Any], inputs: Sequence[Role] | None) -> None:
        super().__init__()
        self.module, self.takes_arrays = module, False
        needed = _needed(module)
        self.roles = list(inputs or map(parameter_of, needed))
        self.names = None if inputs else needed
        if not set(self.roles) <= {*ROLES, "info"}:
            raise UsageError(
                f"The names of the model's parameters, {needed}, do not say what they take. Give "
                '`inputs` to the SDK, such as ("state", "action"), or name the parameters so.'
            )
        self.takes = (*DEFAULT_ROLES, *(r for r in ("previous_action", "info") if r in self.roles))
        self.joined = len(needed) == 1 and len(self.roles) > 1
        self.dtype = next((p.dtype for p in self.parameters()), torch.float32)

    def forward(self, *tensors: Any) -> Tensor | dict[str, Tensor]:
        given = dict(zip(self.takes, tensors, strict=True))
        # A function of arrays gets `done` as booleans, as it does from `reward_audit.audit`.
        if not self.takes_arrays:
            given["done"] = given["done"].to(self.dtype)
        values: list[Any] = [given[role] for role in self.roles if role]
        if self.joined:
            values = [torch.cat([v.reshape(v.shape[0], -1).to(self.dtype) for v in values], dim=1)]
        values = [_each(self._typed, v) for v in values]
        by_name = dict(zip(self.names, values, strict=True)) if self.names else {}
        answer = self.module(**by_name) if by_name else self.module(*values)
        if isinstance(answer, Mapping):
            return {str(name): _numbers(term) for name, term in answer.items()}
        return _numbers(answer).reshape(-1) * 1.0

    def _typed(self, values: Tensor) -> Any:
        values = values.to(self.dtype) if values.is_floating_point() else values
        return values.numpy() if self.takes_arrays else values


def _numbers(answer: Any) -> Tensor:
    values = torch.as_tensor(answer)
    return values.float() if values.dtype == torch.bfloat16 else values


class _Processed(RewardModule):
    """`predict_processed` in torch: imitation does these steps outside `forward`, in numpy."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = net

    def forward(self, state: Tensor, action: Tensor, next_state: Tensor, done: Tensor) -> Tensor:
        return _processed(self.net, (state, action, next_state, done))


def _processed(net: Any, batch: tuple[Tensor, ...]) -> Tensor:
    if hasattr(net, "normalize_output_layer"):
        return torch.as_tensor(net.normalize_output_layer(_processed(net.base, batch)))
    if hasattr(net, "members"):
        return torch.stack([_processed(member, batch) for member in net.members]).mean(0)
    if hasattr(net, "default_alpha"):
        each = torch.stack([_processed(member, batch) for member in net.base.members])
        return torch.as_tensor(each.mean(0) + net.default_alpha * each.std(0))
    spaces = net.observation_space, net.action_space, net.observation_space
    encoded = [
        _encoded(v, space, net.normalize_images) for v, space in zip(batch, spaces, strict=False)
    ]
    return torch.as_tensor(net(*encoded, batch[3].float()))


def _encoded(values: Tensor, space: Any, normalize_images: bool) -> Tensor:
    from stable_baselines3.common.preprocessing import preprocess_obs

    return torch.as_tensor(preprocess_obs(values, space, normalize_images))
