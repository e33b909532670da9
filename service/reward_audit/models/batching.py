"""How many rows a model is given at a time, and making one with a fixed batch size take any."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import onnx
from onnx import numpy_helper

from reward_audit.core.errors import InputError
from reward_audit.core.transitions import Array, Batch
from reward_audit.models import onnx_file
from reward_audit.models.graph import Graph
from reward_audit.models.layout import Feed

ROWS_PER_CALL = 8192
NUMBERS_PER_CALL = 2_000_000


def rows_per_call(batch: Batch) -> int:
    return max(1, min(ROWS_PER_CALL, NUMBERS_PER_CALL // math.prod(batch.state.shape[1:])))


def in_calls(function: Callable[[Batch], Array], batch: Batch, *shape: int) -> Array:
    """Apply `function` to a few rows at a time. It gives `shape` for each row."""
    step = rows_per_call(batch)
    parts = [function(batch.rows(slice(i, i + step))) for i in range(0, len(batch), step)]
    return np.concatenate(parts) if parts else np.zeros((0, *shape))


def fixed_size(model: onnx.ModelProto) -> int | None:
    sizes = {port.shape[0] for port in onnx_file.inputs(model) if port.shape} - {None}
    if len(sizes) > 1:
        raise InputError(
            "shape_mismatch",
            f"The model's inputs have different fixed lengths, {sorted(map(str, sizes))}. Export "
            "it with rows on the first axis of every input.",
        )
    return sizes.pop() if sizes else None


def relaxed(model: onnx.ModelProto, size: int) -> onnx.ModelProto:
    """Rewrite the model with a free batch size. It is a guess: the caller must prove it equal."""
    freed = onnx.ModelProto()
    freed.CopyFrom(model)
    graph = freed.graph
    constants = {tensor.name: tensor for tensor in graph.initializer} | {
        node.output[0]: node.attribute[0].t
        for node in graph.node
        if node.op_type == "Constant" and node.attribute[0].HasField("t")
    }
    for number, node in enumerate(graph.node):
        if node.op_type == "Reshape" and node.input[1] in constants:
            shape = numpy_helper.to_array(constants[node.input[1]]).copy()
            if len(shape) and shape[0] == size:
                # -1 is "what is left"; where that is taken, 0 is "as in the input".
                shape[0] = 0 if -1 in shape else -1
                node.input[1] = f"free_batch_{number}"
                graph.initializer.append(numpy_helper.from_array(shape, node.input[1]))
                del node.attribute[:]
    return freed


def call_in_batches(
    graph: Graph, model: onnx.ModelProto, values: Mapping[Feed, str], size: int, rows: str
) -> str:
    """Scan the model over full batches, the last filled up with rows from the start."""
    whole = graph.integers([size])
    batches = graph.op("Div", graph.op("Add", rows, graph.integers([size - 1])), whole)
    padded = graph.op("Squeeze", graph.op("Mul", batches, whole))
    numbers = graph.op("Range", graph.integers(0), padded, graph.integers(1))
    index = graph.reshape(graph.op("Mod", numbers, rows), -1, size)

    body = Graph(graph)
    inputs = {
        feed.port.name: body.input(body.fresh(), feed.port.dtype, [size, *feed.shape])
        for feed in values
    }
    result = body.reshape(body.call(model, inputs), size, -1)
    body.output(result, body.fresh(), np.float64, [size, "members"])
    stacked = [graph.op("Gather", value, index) for value in values.values()]
    scanned = graph.op("Scan", *stacked, body=body.proto, num_scan_inputs=len(stacked))
    return graph.op("Slice", graph.op("Flatten", scanned, axis=2), graph.integers([0]), rows)
