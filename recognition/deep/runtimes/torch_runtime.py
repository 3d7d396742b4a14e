"""Runs the stages' own modules: on a GPU, in training, and on a Python that ONNX Runtime has no wheel for."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from recognition.deep.stages.modules import load_stage
from recognition.device import device_name
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part


class TorchRuntime:
    def __init__(self, bundle: ModelBundle, device: torch.device) -> None:
        self.name, self._device = device_name(device), device
        self._module = cache(lambda stage: load_stage(stage, bundle).to(device))

    def resident(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self._device)

    def run(self, stage: Part, *arguments: Any) -> Sequence[np.ndarray]:
        module = self._module(stage)
        with torch.inference_mode():
            results = module(*(torch.as_tensor(argument, device=self._device) for argument in arguments))
        return [result.cpu().numpy() for result in results]
