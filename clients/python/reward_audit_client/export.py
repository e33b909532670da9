"""Export a torch module, or an imitation `RewardNet`, as ONNX. Needs the `export` extra.

The file carries inputs and the original's outputs, which every audit replays as `parity`.
"""

import copy
import inspect
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from reward_audit_client.errors import UsageError
from reward_audit_client.resources.parity import PARITY_KEY, Parity
from reward_audit_client.resources.signature import Role, role_of

ROLES: tuple[Role, ...] = get_args(Role)
MAX_PAIRS, MAX_PAIR_NUMBERS = 128, 250_000


def to_onnx(
    module: Any, path: str | Path, examples: Any = None, inputs: Sequence[Role] | None = None
) -> Path:
    """Write `module` to `path`, leaving it as it was.

    `examples` are real transitions: a dict of arrays named like `observations`, `actions`,
    `next_observations` and `terminals`, or imitation's `Transitions`. A `RewardNet` can do without,
    since it knows its spaces. `inputs` says what `forward` takes where its parameters' names do
    not; several for one parameter are concatenated.
    """
    original = copy.deepcopy(module).cpu().eval()
    is_reward_net = hasattr(original, "predict_processed")
    arrays = _examples(_sampled(original) if examples is None and is_reward_net else examples)
    tensors = tuple(map(torch.as_tensor, arrays))
    exported: nn.Module
    if is_reward_net:
        exported = _Processed(copy.deepcopy(original))
        expected = np.asarray(original.predict_processed(*arrays))
    else:
        exported = _Bound(original, inputs)
        with torch.no_grad():
            expected = exported(*tensors).numpy()
    if expected.size != len(arrays[0]):
        raise UsageError(
            f"For {len(arrays[0])} transitions the module gave shape {expected.shape}."
        )
    rows = torch.export.Dim("n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About torch's own internals.
        program = torch.onnx.export(
            exported.eval(),
            tensors,
            input_names=ROLES,
            output_names=["reward"],
            dynamic_shapes=[{0: rows}] * len(ROLES),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    pairs = Parity(*(values.ravel().tolist() for values in (*arrays, expected)))
    program.model.metadata_props[PARITY_KEY] = msgspec.json.encode(pairs).decode()
    program.save(path, external_data=False)
    return Path(path)


def _sampled(net: Any) -> dict[str, Any]:
    def draws(space: Any, seed: int) -> Any:
        space.seed(seed)
        return np.array([space.sample() for _ in range(MAX_PAIRS)])

    states = [draws(net.observation_space, seed) for seed in (0, 1)]
    # Some spaces give float32's largest number as a bound.
    states = [np.tanh(each / 100) * 100 if each.dtype.kind == "f" else each for each in states]
    done = np.arange(MAX_PAIRS) % 8 == 0
    return dict(zip(ROLES, (states[0], draws(net.action_space, 2), states[1], done), strict=True))


def _examples(examples: Any) -> list[Any]:
    named = examples if isinstance(examples, Mapping) else getattr(examples, "__dict__", {})
    found = {role: np.asarray(named[name]) for name in named if (role := role_of(name))}
    if "state" not in found or "action" not in found or len(found["state"]) < 2:
        raise UsageError("Give `examples`: a dict with at least two `observations` and `actions`.")
    state = found["state"]
    found.setdefault("next_state", np.roll(state, -1, axis=0))
    count = max(2, min(len(state), MAX_PAIRS, MAX_PAIR_NUMBERS // state[0].size))
    rows = np.linspace(0, len(state) - 1, count, dtype=int)
    done = found.get("done", np.zeros(len(state)))[rows].astype(bool).ravel()
    done[-1] = True  # So that both branches of a model that reads it are compared.
    return [*(found[role][rows] for role in ROLES[:3]), done]


class _Bound(nn.Module):
    """A module with the four usual inputs."""

    def __init__(self, module: nn.Module, inputs: Sequence[Role] | None) -> None:
        super().__init__()
        self.module = module
        parameters = inspect.signature(module.forward).parameters.values()
        needed = [p.name for p in parameters if p.default is p.empty or role_of(p.name)]
        self.roles = list(inputs or map(role_of, needed))
        self.names = None if inputs else needed
        if not set(self.roles) <= set(ROLES):
            raise UsageError(
                f"The names of the module's parameters, {needed}, do not say what they take. Give "
                '`inputs`, such as ("state", "action").'
            )
        self.joined = len(needed) == 1 and len(self.roles) > 1
        self.dtype = next((p.dtype for p in module.parameters()), torch.float32)

    def forward(self, state: Tensor, action: Tensor, next_state: Tensor, done: Tensor) -> Tensor:
        given = dict(zip(ROLES, (state, action, next_state, done.to(self.dtype)), strict=True))
        values = [given[role] for role in self.roles if role]
        if self.joined:
            values = [torch.cat([v.reshape(v.shape[0], -1).to(self.dtype) for v in values], dim=1)]
        values = [v.to(self.dtype) if v.is_floating_point() else v for v in values]
        by_name = dict(zip(self.names, values, strict=True)) if self.names else {}
        return (self.module(**by_name) if by_name else self.module(*values)).reshape(-1)  # type: ignore[no-any-return]


class _Processed(nn.Module):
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
