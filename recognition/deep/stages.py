"""All that the deep method computes on its device, as in figure 1 of the paper.

On a GPU, `search` and `follow` never wait for a value, and their shapes depend only on those of their
arguments, so that each can be captured as a CUDA graph.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from recognition.deep.networks.net_f import NetF
from recognition.deep.networks.weights import load_network
from recognition.deep.normalization import Normalizer
from recognition.deep.reconstruction import Fits, Reconstructor
from recognition.deep.settings import DeepSettings
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part


@dataclass(frozen=True, eq=False)
class NormalizedFits(Fits):
    normalized_mm: Tensor
    features: Tensor
    """(B, F): NetF's."""


class Stages(nn.Module):
    """Reconstruct, render the PEN image, and embed it. `search` and `follow` are the Reconstructor's."""

    def __init__(self, bundle: ModelBundle, settings: DeepSettings, device: torch.device) -> None:
        super().__init__()
        self.reconstructor = Reconstructor(bundle, settings)
        self.reconstructor.drops_rows = device.type == "cpu"
        self.model = self.reconstructor.model
        self.normalizer = Normalizer(self.model)
        self.net_f = load_network(NetF.sized_for, bundle, Part.NET_F)
        self.to(device)

    def search(self, *arguments: Any) -> NormalizedFits | None:
        return self._normalized(self.reconstructor.search(*arguments))

    def follow(self, *arguments: Any) -> NormalizedFits | None:
        return self._normalized(self.reconstructor.follow(*arguments))

    def normalize(self, shape: Tensor) -> tuple[Tensor, Tensor]:
        """The neutral vertices (B, V, 3) and the PEN images (B, 128, 128) of shapes (B, S)."""
        neutral_mm = self.model.vertices_mm(shape)
        return neutral_mm, self.normalizer(neutral_mm)

    def _normalized(self, fits: Fits | None) -> NormalizedFits | None:
        if fits is None:
            return None
        normalized_mm = self.normalizer(fits.neutral_mm)
        return NormalizedFits(**vars(fits), normalized_mm=normalized_mm, features=self.net_f(normalized_mm))
