"""Runs the stages' own modules: on a GPU, in training, and on a Python that ONNX Runtime has no wheel for."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recognition.deep.runtimes.cuda_graph import CudaGraph
from recognition.deep.stages.modules import load_stage
from recognition.device import device_name
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part

EAGER_RUNS = 3
"""Before a stage is captured for some shapes. Stills of odd sizes never get that far, and libraries make
their handles and tables on first use, which a capture would not allow."""
_KEPT_GRAPHS = 64


class TorchRuntime:
    def __init__(self, bundle: ModelBundle, device: torch.device) -> None:
        self.name, self._device, self._lock = device_name(device), device, threading.Lock()
        self._module = cache(lambda stage: load_stage(stage, bundle).to(device))
        self._runner = lru_cache(_KEPT_GRAPHS)(lambda stage, shapes: _Runner(self._module(stage), device))

    def resident(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self._device)

    def run(self, stage: Part, *arguments: Any) -> Sequence[np.ndarray]:
        # Tensors hash by identity, and so each resident one has graphs of its own.
        shapes = tuple(one.shape if isinstance(one, np.ndarray) else one for one in arguments)
        with self._lock:
            return self._runner(stage, shapes)(arguments)


class _Runner:
    """One stage, for arguments of the same shapes."""

    def __init__(self, module: Callable[..., Sequence[Tensor]], device: torch.device) -> None:
        self._module, self._device, self._runs = module, device, 0
        self._graph: CudaGraph | None = None

    def __call__(self, arguments: Sequence[Any]) -> Sequence[np.ndarray]:
        if self._graph:
            return self._graph.replay(arguments)
        with torch.inference_mode():
            tensors = [torch.as_tensor(argument, device=self._device) for argument in arguments]
            results = [result.cpu().numpy() for result in self._module(*tensors)]
            self._runs += 1
            if self._runs == EAGER_RUNS and self._device.type == "cuda":
                self._graph = CudaGraph(self._module, arguments, results)
        return results
