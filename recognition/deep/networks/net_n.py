"""NetN: a SphereFace-style residual network that regresses the 3DMM's parameters from HHA."""

from collections.abc import Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from recognition.deep.crop import CROP
from recognition.deep.networks.layers import Convolution, Residual
from recognition.deep.networks.skin import SkinDecoder
from recognition.deep.parameters import POSE_PARAMETERS


class NetN(nn.Module):
    def __init__(
        self, coefficients: int, widths: Sequence[int] = (32, 64, 96, 160), hidden: int = 384
    ) -> None:
        """`coefficients` is the 3DMM's number of shape and expression modes."""
        super().__init__()
        self.coefficient_count = coefficients
        first, second, third, fourth = widths
        self.body = nn.Sequential(
            Convolution(3, first, stride=4, size=6),
            Convolution(first, second, 2),
            Residual(second),
            Convolution(second, third, 2),
            Residual(third),
            Residual(third),
            Convolution(third, fourth, 2),
            Residual(fourth),
        )
        self.skin = SkinDecoder(*widths)
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(fourth * (CROP.size // 32) ** 2, hidden),
            nn.ReLU(),
            nn.Linear(hidden, coefficients + POSE_PARAMETERS + 1),
        )

    @classmethod
    def sized_for(cls, weights: Mapping[str, Tensor]) -> Self:
        outputs, hidden = weights["head.3.weight"].shape
        widths = [len(weights[f"body.{layer}.0.weight"]) for layer in (0, 1, 3, 6)]
        return cls(outputs - POSE_PARAMETERS - 1, widths, hidden)

    def forward(self, hha: Tensor) -> tuple[Tensor, Tensor]:
        """From (B, 3, 128, 128): the paper's parameters followed by the logit that this is a face, and the
        logits (B, 64, 64) that each place shows bare skin."""
        maps = self.feature_maps(hha)
        return self.head(maps[-1]), self.skin(maps)

    def feature_maps(self, hha: Tensor) -> list[Tensor]:
        """The last of each size, from 32x32 down to 4x4."""
        features, by_size = (hha - 0.5).contiguous(memory_format=torch.channels_last), {}
        for layer in self.body:
            features = layer(features)
            by_size[features.shape[-1]] = features
        return [*by_size.values()]
