"""Exports the stages to ONNX for the CPU."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.external_data_helper import set_external_data

from recognition.deep.crop import CROP
from recognition.deep.settings import RESIDUALS
from recognition.deep.stages.modules import load_stage
from recognition.models.parts import STAGES, Part
from recognition.scoring.observations import CONDITIONS
from recognition.training.deep.fits import site_count
from recognition.training.recipe import Recipe

OPSET = 20
CALIBRATION_SCENES = 500
"""On these the range of each of the detector's activations is measured."""

# The shape of each argument. Names are sizes that vary from call to call, but for the V vertices and P sites.
_POSED_SURFACE = [("B", 3, CROP.size, CROP.size), ("B",), ("B", 3, 3), ("B", 3), ("B", 3, "V")]
_STEP = [*_POSED_SURFACE, ("B", "K"), ("B", 2), ("K", 3, "V")]
_SHAPES: dict[Part, Sequence[tuple[int | str, ...]]] = {
    Part.DETECT: [(1, "H", "W"), ("H", "W")],
    Part.REGRESS: [("B", CROP.size, CROP.size), ("B",)],
    Part.NORMAL_EQUATIONS: [*_STEP, (4, "N"), ("N",), *[("K", "N")] * 3],
    Part.GRADIENT: [*_STEP, (4, "V"), ("V",)],
    Part.COMPARE: [*_POSED_SURFACE, ("B", "K"), ("K", 3, "V")],
    Part.NORMALIZE: [("B", 3, "V"), ("B", 3, "V"), ("B", 2, "P"), ("B", CONDITIONS)],
}
_NETWORKS = {Part.REGRESS: Part.NET_N, Part.NORMALIZE: Part.NET_F}
_TRACED_SIZES = {"B": 2, "K": 5, "N": 7, "H": 50, "W": 61}


def export_stages(recipe: Recipe, stages: Sequence[Part] = STAGES) -> None:
    for stage in stages:
        graph = _exported(stage, recipe)
        # In 8 bits NetN starts the fit a little worse, which costs real people their name now and then.
        if stage is Part.DETECT:
            graph = _in_8_bits(graph, recipe)
        elif stage in _NETWORKS:
            _share_weights(graph.graph, recipe.bundle.path(_NETWORKS[stage]))
        with recipe.writing(stage, torch=torch.__version__, settings=asdict(RESIDUALS)) as file:
            file.write(graph.SerializeToString())


def _exported(stage: Part, recipe: Recipe) -> onnx.ModelProto:
    """In full precision."""
    shapes, sizes = _SHAPES[stage], _TRACED_SIZES | {"V": len(recipe.face_model.mean_mm)}
    sizes["P"] = site_count(recipe.face_model)
    examples = [[size if isinstance(size, int) else sizes[size] for size in shape] for shape in shapes]
    # Only the neighbours' indices come in fours.
    arguments = tuple(torch.zeros(shape, dtype=torch.long if shape[0] == 4 else None) for shape in examples)
    varying = [{axis: size for axis, size in enumerate(shape) if size in _TRACED_SIZES} for shape in shapes]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            load_stage(stage, recipe.bundle),
            arguments,
            dynamic_shapes=varying,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the computer that it ran on.
    graph = model.graph
    noted: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for item in (*noted, *graph.initializer):
        item.ClearField("metadata_props")
    return model


def _share_weights(graph: onnx.GraphProto, network: Path) -> None:
    """Store the layers' weights in 16 bits, as the network's own file does, and point into that file for
    those that it holds unchanged. They are widened again when the graph is loaded."""
    stored, casts = network.read_bytes(), []
    weights = {node.input[1] for node in graph.node if node.op_type in ("Conv", "Gemm")}
    for tensor in graph.initializer:
        if (name := tensor.name) in weights:
            half = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}.half"))
            if (offset := stored.find(tensor.raw_data)) >= 0:
                set_external_data(tensor, network.name, offset, half.nbytes)
                tensor.ClearField("raw_data")
            casts.append(onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    for cast in casts:
        graph.node.insert(0, cast)


def _in_8_bits(detector: onnx.ModelProto, recipe: Recipe) -> onnx.ModelProto:
    from recognition.training.deep.quantization import quantized  # the only step that needs ONNX Runtime

    scenes = recipe.scenes("patch", "focal_px", count=CALIBRATION_SCENES, shard_size=250)
    patches = zip(*(column.float().numpy() for column in scenes.values()), strict=True)
    return quantized(detector, [(patch[None] / px, np.full_like(patch, px)) for patch, px in patches])
