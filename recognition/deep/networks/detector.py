"""The detector: a small fully convolutional network that finds heads in depth alone."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.networks.layers import Convolution, Residual


class Detector(nn.Module):
    def __init__(self, widths: Sequence[int] = (16, 32)) -> None:
        super().__init__()
        first, second = widths
        self.body = nn.Sequential(
            Convolution(4, first, 2), Convolution(first, second, 2), Residual(second, 2), Residual(second)
        )
        self.head = nn.Conv2d(second, 3, 1)

    @classmethod
    def sized_for(cls, weights: Mapping[str, Tensor]) -> Self:
        return cls([len(weights[f"body.{layer}.0.weight"]) for layer in (0, 1)])

    def forward(self, footprint_mm: Tensor, focal_px: Tensor) -> Tensor:
        """(B, 3, H / 4, W / 4) from depth over focal length (B, H, W): a logit, and x, y offsets in cells."""
        present = (footprint_mm > 0).float()
        log_size = (footprint_mm.clamp_min(0.1) / 9).log()
        slopes = [
            functional.softsign((log_size - log_size.roll(1, axis)) * focal_px) * present.roll(1, axis)
            for axis in (-1, -2)
        ]
        features = [*(feature * present for feature in (*slopes, log_size.clamp(-1.5, 1.5))), present]
        return self.head(
            self.body(torch.stack(features, dim=1).contiguous(memory_format=torch.channels_last))
        )
