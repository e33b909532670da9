"""Where an ONNX model has its named terms: in an output for each, or a column for each."""

from dataclasses import dataclass, field

import msgspec
import numpy as np
import onnx

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array
from reward_audit.models import onnx_file, outputs
from reward_audit.models.graph import Graph
from reward_audit.models.outputs import Output
from reward_audit.models.terms import require_known, weights_of
from reward_audit_client.resources.signature import TERMS_KEY, Signature


@dataclass(frozen=True, eq=False)
class TermColumns:
    """Reads a matrix with a column for each term. With `total`, their sum comes before them.

    That sum is what training uses, so it is what is audited, whatever the terms add up to.
    """

    names: tuple[str, ...]
    weights: Array
    total: bool = False
    left_out: list[str] = field(default_factory=list)

    def values(self, matrix: Array) -> Array:
        return matrix[:, int(self.total) :]

    def reward(self, graph: Graph, matrix: str, weights: Array | None) -> str:
        if self.total and weights is None:
            return graph.columns(matrix, 0)
        weights = np.asarray(self.weights if weights is None else weights, float)
        factors = np.append(1.0, weights - self.weights) if self.total else weights
        return graph.sum(graph.op("Mul", matrix, factors), 1)

    def require_width(self, width: int) -> None:
        if width != len(self.names) + self.total:
            raise InputError(
                "invalid_signature",
                f"The signature has {len(self.names)} `terms`, and the model's output has {width} "
                "numbers for each transition. Name every column, in order.",
            )


def choose(
    model: onnx.ModelProto, signature: Signature, only_state: bool
) -> tuple[Output, TermColumns | None]:
    """Choose the outputs to read, and the terms among them. `only_state` if it takes only that."""
    listed, stated = [port.name for port in onnx_file.outputs(model)], signature.terms
    exported = _exported(model, listed)
    given = {
        "transform": signature.transform != "identity",
        "reduce": signature.reduce is not None,
        "output_column": signature.output_column is not None,
    }
    if stated is None:
        wanted = signature.output or (listed[0] if exported else None)
        if not exported or wanted != listed[0] or any(given.values()):
            return outputs.choose(model, wanted, only_state), None
        named = TermColumns(tuple(exported), weights_of(exported, None), total=True)
        return outputs.several(model, listed), named
    for key in filter(given.get, given):
        raise InputError(
            "invalid_signature",
            f"A signature's `terms` are weighted and summed, which leaves no place for `{key}`. "
            "Remove one of them.",
        )
    if exported:
        named = TermColumns(tuple(exported), weights_of(exported, stated))
        return outputs.several(model, listed[1:]), named
    weights = weights_of(list(stated), stated)
    if signature.output or not (set(stated) & set(listed) or len(listed) > 1):
        chosen = outputs.choose(model, signature.output, only_state=False)
        return chosen, TermColumns(tuple(stated), weights)
    require_known(stated, listed)
    others = [name for name in listed if name not in stated]
    return outputs.several(model, list(stated)), TermColumns(
        tuple(stated), weights, left_out=others
    )


def _exported(model: onnx.ModelProto, listed: list[str]) -> list[str]:
    """The terms that the export helper kept. A graph that was edited since may have lost them."""
    try:
        names = msgspec.json.decode(onnx_file.metadata(model).get(TERMS_KEY, "[]"), type=list[str])
    except msgspec.DecodeError:
        return []
    return names if len(set(names)) == len(names) == len(listed) - 1 else []
