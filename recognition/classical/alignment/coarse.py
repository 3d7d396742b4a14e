"""Correcting the pose that three landmarks give, by cascaded regression on residuals to the reference.

The plane of eye corners and nose tip leans by several degrees from one person to the next, and noise moves
a shallow pit by millimetres.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from recognition.classical.geometry.grid import Grid
from recognition.classical.geometry.range_image import RangeImage
from recognition.classical.geometry.reference import ReferenceFace

COARSE_GRID = Grid(26, 32, 60, 76, -76)
COARSE_SMOOTHING_MM = 2.5
_NOSE_BASE_MM = -15.0
_MAX_MEAN_RESIDUAL_MM = 8.5
"""Above `_NOSE_BASE_MM`, a roughly aligned face lies nearer the reference than this."""
_MAX_POSES = 3
"""Most hypotheses on one face converge to the same pose, so only the best few are classified."""


def corrected(
    rotations: np.ndarray, noses_mm: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Poses after steps (B, 6) in their own head axes: a rotation vector, then a shift."""
    turns = Rotation.from_rotvec(steps[:, :3]).as_matrix()
    return rotations @ turns, noses_mm + np.einsum("bij,bj->bi", rotations, steps[:, 3:])


class CoarseAligner:
    def __init__(self, reference_mm: np.ndarray, regressions: np.ndarray) -> None:
        """`regressions` (stages, points + 1, 6) map the residuals and a bias to a step."""
        self._reference, self._regressions = ReferenceFace(reference_mm, COARSE_GRID), regressions
        self._above_mouth = self._reference.points_mm[:, 1] > _NOSE_BASE_MM

    def best_poses(
        self, image: RangeImage, rotations: np.ndarray, noses_mm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of the corrected poses that end nearest the reference."""
        smooth = image.smoothed_mm(COARSE_SMOOTHING_MM)
        for regression in self._regressions:
            residuals = self._reference.residuals_mm(image, smooth, rotations, noses_mm)
            rotations, noses_mm = corrected(rotations, noses_mm, residuals @ regression[:-1] + regression[-1])
        mean_mm = np.abs(residuals[:, self._above_mouth]).mean(axis=1)
        rows = np.argsort(mean_mm)[:_MAX_POSES]
        rows = rows[mean_mm[rows] <= _MAX_MEAN_RESIDUAL_MM]
        return rotations[rows], noses_mm[rows]
