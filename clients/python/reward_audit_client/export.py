"""Export a torch module, an imitation `RewardNet` or a function. Needs the `export` extra.

The file carries inputs and the original's outputs, which every audit replays as `parity`.
"""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch
from torch import Tensor, nn

from reward_audit_client import info_arrays, runtime
from reward_audit_client.arrays import joined
from reward_audit_client.errors import UsageError
from reward_audit_client.resources.parity import PARITY_KEY, Parity
from reward_audit_client.resources.signature import INFO, TERMS_KEY, Role, role_of
from reward_audit_client.reward_modules import (
    DEFAULT_ROLES,
    ROLES,
    RewardModule,
    as_reward_module,
    as_tensors,
    cpu_copy,
    what_failed,
)

TAKEN = ("", "reward", *ROLES)  # Names that no term's output can have.
MAX_PAIRS, MAX_PAIR_NUMBERS = 128, 250_000


def to_onnx(
    module: Any, path: str | Path, examples: Any = None, inputs: Sequence[Role] | None = None
) -> Path:
    """Write `module` to `path`, leaving it as it was.

    If it returns a dict of named terms, the file has an output for each, after their sum.
    `examples` are real transitions: a dict of arrays named like `observations`, `actions`,
    `next_observations` and `terminals`, the path of an npz of them, or imitation's `Transitions`.
    A `RewardNet` can do without, since it knows its spaces. `inputs` says what `forward` or the
    function takes where its parameters' names do not; several for one parameter are concatenated.
    """
    runtime.switch_off_telemetry()  # torch's exporter may load onnxruntime.
    is_reward_net = hasattr(module, "predict_processed")
    original: Any = cpu_copy(module).eval() if is_reward_net else module
    found = _examples(_sampled(original) if examples is None and is_reward_net else examples)
    bound = as_reward_module(module, inputs)
    arrays = {name: v for name, v in found.items() if name.partition(".")[0] in bound.takes}
    if is_reward_net:
        expected = original.predict_processed(*arrays.values())
        program = _traced(bound, arrays, expected)
    else:
        trace = _traced_module if isinstance(module, nn.Module) else _traced_function
        expected, program = trace(bound, arrays)
    graph = program.model.graph
    for node in graph.all_nodes():
        node.metadata_props.clear()  # Stack traces, with this machine's paths.
    for port in [each for each in graph.inputs if each.name.startswith(INFO) and not each.uses()]:
        graph.inputs.remove(port)  # Or the file would need keys that it never reads.
        del arrays[port.name]
    info = {key: np.ravel(values).tolist() for key, values in _info(arrays).items()}
    kept: dict[str, Any] = {k: v for k, v in arrays.items() if k in ROLES} | {"reward": expected}
    if isinstance(expected, dict):
        terms = np.column_stack(list(expected.values()))
        kept |= {"reward": terms.sum(axis=1), "terms": terms}
        program.model.metadata_props[TERMS_KEY] = msgspec.json.encode(list(expected)).decode()
    pairs = Parity(info=info, **{name: np.ravel(values).tolist() for name, values in kept.items()})
    program.model.metadata_props[PARITY_KEY] = msgspec.json.encode(pairs).decode()
    program.save(path, external_data=False)
    return Path(path)


def _info(named: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(INFO): v for name, v in named.items() if name.startswith(INFO)}


def _arguments(bound: RewardModule, named: Mapping[str, Any]) -> dict[str, Any]:
    """A graph has an input for each key of `info`, and a module has one parameter for them all."""
    return {role: _info(named) if role == "info" else named[role] for role in bound.takes}


@torch.no_grad()
def _run(bound: RewardModule, arrays: dict[str, Any]) -> Any:
    given, rows = _arguments(bound, arrays), len(arrays["done"])
    answer = bound(*map(as_tensors, given.values()))
    if not isinstance(answer, dict):
        return answer.numpy()
    for name, term in answer.items():
        if term.shape not in ((rows,), (rows, 1), ()):
            raise UsageError(
                f"For {rows} transitions the term `{name}` has shape {tuple(term.shape)}. A term "
                "is one number for each."
            )
    if not answer:
        raise UsageError("The model gave an empty dict. Return the rewards, or their terms.")
    return {name: np.resize(term.double().numpy(), rows) for name, term in answer.items()}


def _traced(
    bound: RewardModule, arrays: dict[str, Any], expected: Any, strict: bool = False
) -> Any:
    """The ONNX program. Only a `strict` trace, which reads the bytecode, follows NumPy's calls."""
    names = list(expected) if isinstance(expected, dict) else []
    if not names and np.size(expected) != (count := len(arrays["done"])):
        raise UsageError(f"For {count} transitions the model gave shape {np.shape(expected)}.")
    tensors = tuple(map(torch.tensor, arrays.values()))
    rows = {0: torch.export.Dim.DYNAMIC if strict else torch.export.Dim("n")}
    flat, shapes = _Flat(bound, list(arrays)).eval(), [(rows,) * len(tensors)]
    with _quiet():
        return torch.onnx.export(
            _through_numpy(flat, tensors, shapes) if strict else flat,
            tensors,
            input_names=list(arrays),
            output_names=["reward", *(f"terms.{n}" if n in TAKEN else n for n in names)],
            dynamic_shapes=shapes,
            verbose=False,
        )


def _through_numpy(bound: nn.Module, tensors: tuple[Tensor, ...], shapes: Any) -> Any:
    program = torch.export.export(bound, tensors, dynamic_shapes=shapes, strict=True)
    # Of NumPy arrays from outside the function, it keeps only the shapes.
    if hollow := [name for name, value in program.constants.items() if type(value) is not Tensor]:
        program.constants.update(zip(hollow, _outer_arrays(bound, tensors), strict=True))
        torch.testing.assert_close(
            program.module()(*tensors), bound(*tensors), check_dtype=False, rtol=1e-4, atol=1e-5
        )
    return program.run_decompositions()  # To operators whose types the exporter promotes.


def _outer_arrays(bound: nn.Module, tensors: tuple[Tensor, ...]) -> list[Tensor]:
    """What a compiler's backend is handed, besides the inputs and any module's parameters."""
    handed: list[Tensor] = []

    def backend(graph: Any, inputs: list[Tensor]) -> Any:
        handed.extend(inputs)
        return graph

    def call() -> Any:
        return bound(*tensors)

    call.__code__ = call.__code__.replace()  # torch compiles one code object only a few times.
    torch.compile(call, backend=backend, fullgraph=True, dynamic=False)()
    return [t for t in handed if type(t) is Tensor and not any(t is own for own in tensors)]


def _traced_module(bound: RewardModule, arrays: dict[str, Any]) -> tuple[Any, Any]:
    if any(isinstance(part, torch.jit.ScriptModule) for part in bound.modules()):
        raise UsageError(
            "torch cannot export a module that was traced or scripted. Give the module that it "
            "was made from, or audit it with `reward_audit.audit`, which runs it as it is."
        )
    expected = None
    try:
        expected = _run(bound, arrays)
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            return expected, _traced(bound, arrays, expected)
    except UsageError:
        raise
    except Exception as error:
        if expected is None:
            raise _failed(error, bound, arrays) from error
        raise UsageError(
            f"torch cannot export the module ({_reason(error.__cause__ or error)}). Audit it with "
            "`reward_audit.audit`, which runs it as it is."
        ) from error


def _failed(error: Exception, bound: Any, arrays: dict[str, Any]) -> UsageError:
    given = _arguments(bound, arrays)
    return UsageError(what_failed(error, {role: given[role] for role in bound.roles}))


def _reason(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"


def _traced_function(bound: Any, arrays: dict[str, Any]) -> tuple[Any, Any]:
    """A function does not say whether it takes arrays or tensors, so it is tried with both."""
    failures, expected = [], None
    for bound.takes_arrays in (True, False):
        try:
            # A trace that fails prints its graph.
            with _quiet(), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                expected = _run(bound, arrays) if expected is None else expected
                program = _traced(bound, arrays, expected, strict=bound.takes_arrays)
            onnx.checker.check_model(program.model_proto, full_check=True)
        except UsageError:
            raise
        except Exception as error:
            failures.append(error)
        else:
            return expected, program
    if expected is None:
        raise _failed(failures[0], bound, arrays) from failures[0]
    raise UsageError(
        f"torch cannot trace the function ({_reason(failures[0])}). Audit it with "
        "`reward_audit.audit`, which takes any function, or write it with torch operations."
    ) from failures[-1]


@contextmanager
def _quiet() -> Iterator[None]:
    """torch warns of its own internals, and logs each torchvision operator that it lacks."""
    disabled = logging.root.manager.disable
    logging.disable(max(disabled, logging.ERROR))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)


def _sampled(net: Any) -> dict[str, Any]:
    def draws(space: Any, seed: int) -> Any:
        space.seed(seed)
        return np.array([space.sample() for _ in range(MAX_PAIRS)])

    states = [draws(net.observation_space, seed) for seed in (0, 1)]
    # Some spaces give float32's largest number as a bound.
    states = [np.tanh(each / 100) * 100 if each.dtype.kind == "f" else each for each in states]
    done = np.arange(MAX_PAIRS) % 8 == 0
    return dict(
        zip(DEFAULT_ROLES, (states[0], draws(net.action_space, 2), states[1], done), strict=True)
    )


def _examples(examples: Any) -> dict[str, Any]:
    if isinstance(examples, str | os.PathLike):
        with np.load(examples, allow_pickle=False) as file:
            return _examples(file)
    named = examples if isinstance(examples, Mapping) else getattr(examples, "__dict__", {})
    found: dict[str, Any] = {role: joined(named[name]) for name in named if (role := role_of(name))}
    if "state" not in found or "action" not in found or len(found["state"]) < 2:
        raise UsageError("Give `examples`: a dict with at least two `observations` and `actions`.")
    state = found["state"]
    found.setdefault("next_state", np.roll(state, -1, axis=0))
    found.setdefault("previous_action", np.roll(found["action"], 1, axis=0))
    count = max(2, min(len(state), MAX_PAIRS, MAX_PAIR_NUMBERS // state[0].size))
    rows = np.linspace(0, len(state) - 1, count, dtype=int)
    done = found.get("done", np.zeros(len(state)))[rows].astype(bool).ravel()
    done[-1] = True  # So that both branches of a model that reads it are compared.
    info = {key: np.asarray(named[name]) for name in named if (key := info_arrays.key_of(name))}
    info |= info_arrays.gathered(named)
    return {role: done if role == "done" else found[role][rows] for role in ROLES} | {
        INFO + key: values[rows].astype(np.promote_types(values.dtype, np.float32))
        for key, values in info.items()
        if values.dtype.kind in "biuf" and values.shape[:1] == state.shape[:1]
    }


class _Flat(nn.Module):
    """The rewards, then each of their terms."""

    def __init__(self, bound: RewardModule, names: list[str]) -> None:
        super().__init__()
        self.bound, self.names = bound, names

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        named = dict(zip(self.names, tensors, strict=True))
        answer = self.bound(*_arguments(self.bound, named).values())
        if not isinstance(answer, dict):
            return (answer,)
        zeros = torch.zeros_like(tensors[3], dtype=torch.float32)
        terms = [zeros + term.reshape(-1) for term in answer.values()]
        return sum(terms, zeros), *terms
