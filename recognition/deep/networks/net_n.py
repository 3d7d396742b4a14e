"""NetN: a SphereFace-style residual network that regresses the face model's parameters from HHA."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognition.deep.batch import Batch
from recognition.deep.crop import Crops
from recognition.deep.networks.layers import Convolution, Residual
from recognition.morphable.face_model import EXPRESSION_MODES, SHAPE_MODES

COEFFICIENTS = SHAPE_MODES + EXPRESSION_MODES
PARAMETERS = COEFFICIENTS + 7
"""Shape, expression, a quaternion (w, x, y, z) away from facing the camera, and a translation."""
TRANSLATION_UNIT_MM = 40.0


@dataclass(frozen=True, eq=False)
class FaceParameters(Batch):
    coefficients: Tensor
    """(B, 228): shape, then expression."""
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
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Convolution(3, 32, stride=4, size=6),
            Convolution(32, 64, 2),
            Residual(64),
            Convolution(64, 96, 2),
            Residual(96),
            Residual(96),
            Convolution(96, 160, 2),
            Residual(160),
        )
        self.head = nn.Sequential(
            nn.Flatten(), nn.Linear(160 * 16, 384), nn.ReLU(), nn.Linear(384, PARAMETERS + 1)
        )

    def forward(self, hha: Tensor) -> Tensor:
        """(B, 236) from (B, 3, 128, 128): the paper's 235 parameters, and the logit that this is a face."""
        return self.head(self.features(hha))

    def features(self, hha: Tensor) -> Tensor:
        return self.body((hha - 0.5).contiguous(memory_format=torch.channels_last))


def decode(output: Tensor) -> tuple[FaceParameters, Tensor]:
    """NetN's output as parameters, and as the probability (B,) of a face."""
    shape, expression, quaternion, shift, logit = output.split(
        [SHAPE_MODES, EXPRESSION_MODES, 4, 3, 1], dim=1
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
