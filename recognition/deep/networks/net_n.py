"""NetN: a SphereFace-style residual network that regresses the 3DMM's parameters from HHA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.batch import Batch
from recognition.deep.crop import CROP, Crops
from recognition.deep.networks.layers import Convolution, Residual
from recognition.deep.networks.skin import SkinDecoder

POSE_PARAMETERS = 7
"""A quaternion (w, x, y, z) away from facing the camera, and a translation."""
TRANSLATION_UNIT_MM = 40.0


@dataclass(frozen=True, eq=False)
class FaceParameters(Batch):
    coefficients: Tensor
    """(B, S + E): shape, then expression."""
    rotation: Tensor
    """(B, 3, 3) from head axes to crop axes."""
    translation_mm: Tensor
    """(B, 3)"""

    def in_camera(self, crops: Crops) -> "FaceParameters":
        """The same faces, posed in camera axes."""
        shift = (crops.to_camera @ self.translation_mm[..., None])[..., 0]
        return FaceParameters(self.coefficients, crops.to_camera @ self.rotation, crops.centre_mm + shift)

    def in_crop(self, crops: Crops) -> "FaceParameters":
        """The inverse of `in_camera`."""
        shift = ((self.translation_mm - crops.centre_mm)[:, None] @ crops.to_camera)[:, 0]
        return FaceParameters(self.coefficients, crops.to_camera.mT @ self.rotation, shift)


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


def decode(output: Tensor, shape_modes: int) -> tuple[FaceParameters, Tensor]:
    """NetN's output as parameters, and as the probability (B,) of a face."""
    expression_modes = output.shape[1] - shape_modes - POSE_PARAMETERS - 1
    shape, expression, quaternion, shift, logit = output.split(
        [shape_modes, expression_modes, 4, 3, 1], dim=1
    )
    turn = quaternion_matrix(quaternion)
    rotation = torch.cat([turn[:, :1], -turn[:, 1:]], dim=1)
    coefficients = torch.cat([shape, expression.clamp_min(0)], dim=1)
    return FaceParameters(coefficients, rotation, shift * TRANSLATION_UNIT_MM), logit[:, 0].sigmoid()


def quaternion_matrix(quaternion: Tensor) -> Tensor:
    """Rotations (B, 3, 3) from quaternions (B, 4) of any length."""
    w, axis = functional.normalize(quaternion, dim=1).split([1, 3], dim=1)
    identity = torch.eye(3, device=quaternion.device)
    cross = torch.linalg.cross(identity[None], axis[:, None])
    return identity + 2 * (w[..., None] * cross + cross @ cross)
