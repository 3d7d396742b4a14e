"""Lower precision for exported networks: computing in 8 bits, or only storing in 16."""

import logging
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnx

import recognition.deep.runtimes.onnx_runtime  # noqa: F401  (it must turn telemetry off first)

# isort: split
from onnxruntime import quantization

_LAYERS = ("Conv", "Gemm")


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, names: list[str], samples: Sequence[tuple[np.ndarray, ...]]) -> None:
        self._feeds = (dict(zip(names, sample, strict=True)) for sample in samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def with_half_weights(model: onnx.ModelProto) -> onnx.ModelProto:
    """The layers' weights are stored as they were trained, and widened again when the graph is loaded."""
    graph, casts = model.graph, []
    weights = {node.input[1] for node in graph.node if node.op_type in _LAYERS}
    for tensor in graph.initializer:
        if (name := tensor.name) in weights:
            half = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            casts.append(onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    for cast in casts:
        graph.node.insert(0, cast)
    return model


def quantized(model: onnx.ModelProto, samples: Sequence[tuple[np.ndarray, ...]]) -> onnx.ModelProto:
    """Each of `samples` is one call's arguments."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        source, target = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        # It would advise the optimizations that the exporter has already made, through the root logger.
        logging.root.addFilter(quiet := lambda record: False)
        undo.callback(logging.root.removeFilter, quiet)
        quantization.quantize_static(
            source,
            target,
            _Samples([argument.name for argument in model.graph.input], samples),
            nodes_to_quantize=_inner_nodes(model.graph),
            per_channel=True,
            # With weights of a full 8 bits, sums overflow on processors that lack VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        return onnx.load(target)


def _inner_nodes(graph: onnx.GraphProto) -> list[str]:
    """The layers and what lies between them, but for the last, whose results need more than 256 steps."""
    after_a_layer, before_a_layer = set[str](), set[str]()
    for node in graph.node:
        if node.op_type in _LAYERS or after_a_layer.intersection(node.input):
            after_a_layer.update(node.output)
    for node in reversed(graph.node):
        if node.op_type in _LAYERS or before_a_layer.intersection(node.output):
            before_a_layer.update(node.input)
    inner = after_a_layer & before_a_layer
    return [node.name for node in graph.node if inner.intersection(node.output)]
