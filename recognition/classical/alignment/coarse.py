"""Correcting the pose that three landmarks give, by cascaded regression on residuals to the reference.

The plane of eye corners and nose tip leans by several degrees from one person to the next, and noise moves
a shallow pit by millimetres.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from recognition.classical.geometry.grid import Grid
from recognition.classical.geometry.range_image import RangeImage
from recognition.classical.geometry.reference import ReferenceFace


@dataclass(frozen=True)
class CoarseSettings:
    grid: Grid = Grid(26, 32, 60, 76, -76)
    smoothing_mm: float = 2.5
    nose_base_mm: float = -15.0
    max_mean_residual_mm: float = 8.5
    """Above `nose_base_mm`, a roughly aligned face lies nearer the reference than this."""
    max_poses: int = 3
    """Most hypotheses on one face converge to the same pose, so only the best few are classified."""


def corrected(
    rotations: np.ndarray, noses_mm: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Poses after steps (B, 6) in their own head axes: a rotation vector, then a shift."""
    turns = Rotation.from_rotvec(steps[:, :3]).as_matrix()
    return rotations @ turns, noses_mm + np.einsum("bij,bj->bi", rotations, steps[:, 3:])


class CoarseAligner:
    def __init__(self, reference_mm: np.ndarray, regressions: np.ndarray, settings: CoarseSettings) -> None:
        """`regressions` (stages, points + 1, 6) map the residuals and a bias to a step."""
        self._settings = settings
        self._reference, self._regressions = ReferenceFace(reference_mm, settings.grid), regressions
        self._above_mouth = self._reference.points_mm[:, 1] > settings.nose_base_mm

    def best_poses(
        self, image: RangeImage, rotations: np.ndarray, noses_mm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of the corrected poses that end nearest the reference."""
        smooth = image.smoothed_mm(self._settings.smoothing_mm)
        for regression in self._regressions:
            residuals = self._reference.residuals_mm(image, smooth, rotations, noses_mm)
            rotations, noses_mm = corrected(rotations, noses_mm, residuals @ regression[:-1] + regression[-1])
        mean_mm = np.abs(residuals[:, self._above_mouth]).mean(axis=1)
        rows = np.argsort(mean_mm)[: self._settings.max_poses]
        rows = rows[mean_mm[rows] <= self._settings.max_mean_residual_mm]
        return rotations[rows], noses_mm[rows]
