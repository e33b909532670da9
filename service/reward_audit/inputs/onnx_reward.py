"""A user's model as a `Reward`.

Everything between the dataset and the model (casts, one-hot, normalisation, the output transform)
is built into one graph around it. That graph is both what is audited and what is exported.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import fields

import numpy as np
import onnx

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch
from reward_audit.inputs import batching, onnx_file
from reward_audit.inputs.graph import Graph
from reward_audit.inputs.layout import Feed, Layout, Piece
from reward_audit.inputs.onnx_file import Port, Session
from reward_audit_client.resources.signature import Role, Signature, Transform, role_of

ROLES = tuple(field.name for field in fields(Batch))
ROWS_PER_CALL = 8192
NUMBERS_PER_CALL = 2_000_000
PROOF_ROWS = 1021  # Prime, so that it is no multiple of a fixed batch size.
POLICY_OUTPUT = re.compile(r"(^|_)(actions?|acts?|pi|policy|mu)($|_|:)", re.IGNORECASE)


def _softplus(g: Graph, x: str) -> str:
    tail = g.op("Exp", g.op("Neg", g.op("Abs", x)))
    return g.op("Add", g.op("Max", x, 0.0), g.op("Log", g.op("Add", tail, 1.0)))


def _log(g: Graph, x: str) -> str:
    return g.op("Log", g.op("Max", x, 1e-8))


def _amp(g: Graph, x: str) -> str:
    miss = g.op("Sub", x, 1.0)
    return g.op("Max", g.op("Sub", 1.0, g.op("Mul", g.op("Mul", miss, miss), 0.25)), 0.0)


# D is the discriminator's probability that a transition is the expert's.
TRANSFORMS: dict[Transform, Callable[[Graph, str], str]] = {
    "identity": lambda g, x: x,
    "negate": lambda g, x: g.op("Neg", x),
    "gail_logit": _softplus,  # -log(1 - D), from D's logit
    "gail_probability": lambda g, x: g.op("Neg", _log(g, g.op("Sub", 1.0, x))),
    "airl": lambda g, x: g.op("Sub", _log(g, x), _log(g, g.op("Sub", 1.0, x))),
    "amp": _amp,  # max(0, 1 - (d - 1)² / 4), Peng et al. (2021)
}


def declare_inputs(graph: Graph, like: Batch) -> dict[str, str]:
    """The four inputs of every exported reward, in the types and shapes of the data."""
    return {
        role: graph.input(role, values.dtype, ["n", *values.shape[1:]])
        for role, values in zip(ROLES, like.arrays, strict=True)
    }


class OnnxReward:
    """`counts` are the sizes of the discrete spaces, where an environment tells them."""

    def __init__(
        self,
        model: onnx.ModelProto,
        data: Batch,
        signature: Signature | None = None,
        counts: dict[Role, int] | None = None,
        device: str = "cpu",
    ) -> None:
        self.metadata = onnx_file.metadata(model)
        self.signature = signature or Signature()
        self.like = data.rows(np.linspace(0, len(data) - 1, 2, dtype=int))
        self._device = device
        self._rows_per_call = max(1, min(ROWS_PER_CALL, NUMBERS_PER_CALL // data.state[0].size))
        _check_normalisation(self.signature, data.state[0].size)
        self.feeds = Layout(data, self.signature, counts or {}).feeds(onnx_file.inputs(model))
        self.output = self._choose_output(onnx_file.outputs(model))
        self._model = _with_one_output(model, self.output.name)
        self.fixed_batch = self._scanned = batching.fixed_size(model)
        self._members = self._count_members()
        self._session = self._open()
        if self.fixed_batch is not None:
            self._try_free_batch(self.fixed_batch, data)

    @property
    def roles(self) -> set[Role]:
        return {piece.role for feed in self.feeds for piece in feed.pieces}

    @property
    def inferred(self) -> list[str]:
        """The inputs whose layout was worked out from their width."""
        names = [feed.port.name for feed in self.feeds]
        return [] if self.signature.inputs else [name for name in names if role_of(name) is None]

    @property
    def provider(self) -> str:
        return self._session.provider

    @property
    def batched(self) -> bool:
        """Whether it runs on whole batches rather than a fixed number of rows at a time."""
        return self._scanned is None

    def __call__(self, batch: Batch) -> Array:
        step = self._rows_per_call
        parts = [
            self._session(self._feed(batch.rows(slice(i, i + step))))
            for i in range(0, len(batch), step)
        ]
        return np.concatenate(parts) if parts else np.zeros(0)

    def emit(self, graph: Graph, inputs: Mapping[str, str]) -> str:
        """Add the reward of these inputs to `graph`, as float64 of shape (n,)."""
        members = graph.reshape(graph.cast(self._raw(graph, inputs), np.float64), -1, self._members)
        members = TRANSFORMS[self.signature.transform](graph, members)
        if self._members == 1:
            return graph.reshape(members, -1)
        if self.signature.reduce == "mean":
            return graph.op("Div", graph.sum(members, 1), self._members)
        each = [graph.columns(members, k) for k in range(self._members)]
        return graph.op("Min" if self.signature.reduce == "min" else "Max", *each)

    def _feed(self, batch: Batch) -> dict[str, Array]:
        return {
            role: np.asarray(values, like.dtype).reshape(-1, *like.shape[1:])
            for role, values, like in zip(ROLES, batch.arrays, self.like.arrays, strict=True)
        }

    def _open(self) -> Session:
        graph = Graph()
        graph.output(
            self.emit(graph, declare_inputs(graph, self.like)), "reward", np.float64, ["n"]
        )
        return Session(graph.model(), self._device)

    def _raw(self, graph: Graph, inputs: Mapping[str, str]) -> str:
        values = {feed: self._input(graph, feed, inputs) for feed in self.feeds}
        if self._scanned is None:
            return graph.call(self._model, {feed.port.name: v for feed, v in values.items()})
        rows = graph.rows(inputs["done"])
        return batching.call_in_batches(graph, self._model, values, self._scanned, rows)

    def _input(self, graph: Graph, feed: Feed, inputs: Mapping[str, str]) -> str:
        pieces = [
            graph.cast(self._piece(graph, piece, inputs[piece.role]), feed.port.dtype)
            for piece in feed.pieces
        ]
        value = graph.op("Concat", *pieces, axis=1) if len(pieces) > 1 else pieces[0]
        if feed.channels_first:
            image = graph.reshape(value, -1, *feed.pieces[0].shape)
            return graph.op("Transpose", image, perm=[0, 3, 1, 2])
        return graph.reshape(value, -1, *feed.shape)

    def _piece(self, graph: Graph, piece: Piece, value: str) -> str:
        if piece.classes:
            return graph.one_hot(graph.cast(value, np.int64), piece.classes)
        value = graph.reshape(value, -1, getattr(self.like, piece.role)[0].size)
        if not piece.role.endswith("state"):
            return value
        wanted = self.signature
        if wanted.observation_columns is not None:
            value = graph.columns(value, wanted.observation_columns)
        if wanted.observation_mean is not None:
            value = graph.op(
                "Sub", graph.cast(value, np.float64), np.array(wanted.observation_mean)
            )
        if wanted.observation_std is not None:
            value = graph.op("Div", graph.cast(value, np.float64), np.array(wanted.observation_std))
        if (clip := wanted.observation_clip) is not None:
            value = graph.op("Clip", graph.cast(value, np.float64), -clip, clip)
        return value

    def _choose_output(self, ports: list[Port]) -> Port:
        wanted = self.signature.output
        named = [p for p in ports if p.name == wanted or (not wanted and "rew" in p.name.lower())]
        chosen = named if named or wanted else ports
        names = [port.name for port in ports]
        if not named and self.roles == {"state"} and any(map(POLICY_OUTPUT.search, names)):
            raise _policy_error(f"takes only an observation and its outputs are {names}")
        if len(chosen) != 1:
            raise InputError(
                "unknown_output",
                f"The model's outputs are {names}. Name the reward among them with `output` in a "
                "signature.",
            )
        return chosen[0]

    def _count_members(self) -> int:
        """How many numbers the model gives for one transition, found by running it."""
        graph = Graph()
        raw = self._raw(graph, declare_inputs(graph, self.like))
        graph.output(graph.op("Shape", raw), "shape", np.int64, ["rank"])
        session = Session(graph.model(), self._device)
        shapes = [session(self._feed(self.like.rows(np.arange(n) % 2))).tolist() for n in (5, 7)]
        if [math.prod(shape) for shape in shapes] == [5, 7]:
            return 1
        if [shape[:1] for shape in shapes] != [[5], [7]] or shapes[0][1:] != shapes[1][1:]:
            raise InputError(
                "shape_mismatch",
                f"For 5 transitions the model's output has shape {tuple(shapes[0])}. A reward has "
                "one number for each, with rows on the first axis.",
            )
        members = math.prod(shapes[0][1:])
        if self.signature.reduce is not None:
            return int(members)
        actions = self.like.action[0].size
        if self.roles == {"state"} and (members == actions or self.like.discrete_actions):
            raise _policy_error(f"turns an observation into {members} numbers, like an action")
        raise InputError(
            "shape_mismatch",
            f"The model gives {members} numbers for each transition, and a reward is one. If it "
            "is an ensemble, give a signature with `reduce`.",
        )

    def _try_free_batch(self, size: int, data: Batch) -> None:
        """Run on whole batches if that gives what the original gives, a fixed batch at a time."""
        count = min(PROOF_ROWS, self._rows_per_call)
        proof = data.rows(np.linspace(0, len(data) - 1, count, dtype=int))
        expected = self(proof)
        kept = self._model, self._scanned, self._session
        try:
            self._model, self._scanned = batching.relaxed(self._model, size), None
            self._session = self._open()
            rounding = 2e-3 if self.output.dtype == np.float16 else 1e-5
            tolerance = rounding * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
            if all(
                np.allclose(self(proof.rows(slice(n))), expected[:n], 0, tolerance, equal_nan=True)
                for n in (1, count)
            ):
                return
        except (InputError, ValueError):
            pass  # The guess does not run, so the size is part of the graph.
        self._model, self._scanned, self._session = kept


def _with_one_output(model: onnx.ModelProto, name: str) -> onnx.ModelProto:
    trimmed = onnx.ModelProto()
    trimmed.CopyFrom(model)
    del trimmed.graph.output[:]
    trimmed.graph.output.extend(value for value in model.graph.output if value.name == name)
    return trimmed


def _policy_error(evidence: str) -> InputError:
    return InputError(
        "model_is_policy",
        f"This looks like a policy, not a reward: it {evidence}. Send the reward model, and pass a "
        "policy with --policy. If it is a reward, give a signature with `output` or `reduce`.",
    )


def _check_normalisation(signature: Signature, width: int) -> None:
    picked = signature.observation_columns
    if picked is not None and not (picked and max(picked) < width):
        raise InputError(
            "invalid_signature",
            f"The signature's `observation_columns` must pick from columns 0 to {width - 1}.",
        )
    width = len(picked) if picked else width
    for name in ("observation_mean", "observation_std"):
        values = getattr(signature, name)
        if values is not None and len(values) not in (1, width):
            raise InputError(
                "invalid_signature",
                f"The signature's `{name}` has {len(values)} numbers; it needs one, or one for "
                f"each of the {width} observation columns.",
            )
