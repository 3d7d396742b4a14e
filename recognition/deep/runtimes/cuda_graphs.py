"""Replays each stage as a CUDA graph: its uploads, its kernels and its downloads in one launch."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recognition.deep.runtimes.torch_runtime import TorchRuntime
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part

EAGER_RUNS = 3
"""Before a stage is captured for some shapes. Stills of odd sizes never get that far, and libraries make
their handles and tables on first use, which a capture would not allow."""
_KEPT_GRAPHS = 64
_ONE_AT_A_TIME = threading.Lock()
"""For all runtimes: torch allows one capture at a time in a process, and replays share their buffers."""


@dataclass
class _Use:
    runs: int = 0
    graph: "CudaGraph | None" = None


class CudaGraphRuntime(TorchRuntime):
    def __init__(self, bundle: ModelBundle, device: torch.device) -> None:
        super().__init__(bundle, device)
        self._use = lru_cache(_KEPT_GRAPHS)(lambda stage, shapes: _Use())

    def run(self, stage: Part, *arguments: Any) -> Sequence[np.ndarray]:
        # Tensors hash by identity, and so each resident one has graphs of its own.
        shapes = tuple(one.shape if isinstance(one, np.ndarray) else one for one in arguments)
        with _ONE_AT_A_TIME:
            if (use := self._use(stage, shapes)).graph:
                return use.graph.replay(arguments)
            results, use.runs = super().run(stage, *arguments), use.runs + 1
            if use.runs == EAGER_RUNS:
                use.graph = CudaGraph(self._module(stage), arguments, results)
            return results


class CudaGraph:
    def __init__(
        self, module: Callable[..., Sequence[Tensor]], arguments: Sequence[Any], results: Sequence[np.ndarray]
    ) -> None:
        """`results` are what the module gave for these arguments. Tensors among those stay as they are."""
        inputs = {at: _pinned(one) for at, one in enumerate(arguments) if isinstance(one, np.ndarray)}
        outputs = [_pinned(result) for result in results]
        self._inputs = {at: buffer.numpy() for at, buffer in inputs.items()}
        self._outputs = [buffer.numpy() for buffer in outputs]
        tensors = [inputs[at].cuda() if at in inputs else one for at, one in enumerate(arguments)]
        self._tensors, self._graph, self._done = tensors, torch.cuda.CUDAGraph(), torch.cuda.Event()
        # Other threads of a host program may go on using the GPU meanwhile.
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            for at, buffer in inputs.items():
                tensors[at].copy_(buffer, non_blocking=True)
            for buffer, result in zip(outputs, module(*tensors), strict=True):
                buffer.copy_(result, non_blocking=True)

    def replay(self, arguments: Sequence[Any]) -> list[np.ndarray]:
        for at, buffer in self._inputs.items():
            buffer[...] = arguments[at]
        self._graph.replay()
        self._done.record()
        self._done.synchronize()
        return [buffer.copy() for buffer in self._outputs]


def _pinned(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array.copy()).pin_memory()
