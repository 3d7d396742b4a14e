"""The parameters of posed faces, and how NetN's output encodes them."""

from dataclasses import dataclass

import numpy as np

from recognition.deep.batch import Batch
from recognition.deep.crop import Crops

POSE_PARAMETERS = 7
"""A quaternion (w, x, y, z) away from facing the camera, and a translation."""
TRANSLATION_UNIT_MM = 40.0
_FACING_CAMERA = np.array([[1], [-1], [-1]], np.float32)


@dataclass(frozen=True, eq=False)
class FaceParameters(Batch):
    coefficients: np.ndarray
    """(B, S + E): shape, then expression."""
    rotation: np.ndarray
    """(B, 3, 3) from head axes to crop axes."""
    translation_mm: np.ndarray
    """(B, 3)"""

    def in_camera(self, crops: Crops) -> "FaceParameters":
        """The same faces, posed in camera axes."""
        shift = (crops.to_camera @ self.translation_mm[..., None])[..., 0]
        return FaceParameters(self.coefficients, crops.to_camera @ self.rotation, crops.centre_mm + shift)

    def in_crop(self, crops: Crops) -> "FaceParameters":
        """The inverse of `in_camera`."""
        shift = ((self.translation_mm - crops.centre_mm)[:, None] @ crops.to_camera)[:, 0]
        return FaceParameters(self.coefficients, crops.to_camera.mT @ self.rotation, shift)


def decode(output: np.ndarray, shape_modes: int) -> tuple[FaceParameters, np.ndarray]:
    """NetN's output as parameters, and as the probability (B,) of a face."""
    coefficients = output[:, : -POSE_PARAMETERS - 1].copy()
    quaternion, shift = output[:, -8:-4], output[:, -4:-1]
    coefficients[:, shape_modes:] = np.maximum(coefficients[:, shape_modes:], 0)
    rotation = _FACING_CAMERA * quaternion_matrix(quaternion)
    probability = (1 + np.tanh(output[:, -1].astype(float) / 2)) / 2
    return FaceParameters(coefficients, rotation, shift * TRANSLATION_UNIT_MM), probability


def quaternion_matrix(quaternions: np.ndarray) -> np.ndarray:
    """Rotations (B, 3, 3) from quaternions (B, 4) of any length. SciPy's take five times as long."""
    cross = np.array(
        [((0, -z, y), (z, 0, -x), (-y, x, 0)) for _, x, y, z in quaternions.tolist()], np.float32
    )
    scale = 2 / np.maximum(np.square(quaternions).sum(1), 1e-24)[:, None, None]
    return np.eye(3, dtype=np.float32) + scale * (quaternions[:, :1, None] * cross + cross @ cross)
