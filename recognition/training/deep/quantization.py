"""Post-training quantization of an exported convolutional network to 8 bits."""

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


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, names: list[str], samples: Sequence[tuple[np.ndarray, ...]]) -> None:
        self._feeds = (dict(zip(names, sample, strict=True)) for sample in samples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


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
        if node.op_type == "Conv" or after_a_layer.intersection(node.input):
            after_a_layer.update(node.output)
    for node in reversed(graph.node):
        if node.op_type == "Conv" or before_a_layer.intersection(node.output):
            before_a_layer.update(node.input)
    inner = after_a_layer & before_a_layer
    return [node.name for node in graph.node if inner.intersection(node.output)]
