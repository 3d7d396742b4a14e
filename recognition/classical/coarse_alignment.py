"""Correcting the pose that three landmarks give, by linear regression on the gaps to the reference face.

The plane of eye corners and nose tip leans by several degrees from one person to the next, and noise moves
a shallow pit by millimetres.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from recognition.classical.range_image import RangeImage
from recognition.classical.reference import Grid, Template

GRID = Grid(26, 32, 60, 76, -76)
SMOOTHING_MM = 2.5
# Faces lie nearer the reference than this, as a mean gap above the mouth, once they are roughly aligned.
MAX_MEAN_GAP_MM = 8.5
NOSE_BASE_MM = -15.0
# Most hypotheses on one face end in the same pose, so only the nearest few are worth classifying.
MAX_SURVIVORS = 3


def corrected(
    rotations: np.ndarray, noses_mm: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Poses after steps (B, 6) in their own head axes: a rotation vector, then a shift."""
    turns = Rotation.from_rotvec(steps[:, :3]).as_matrix()
    return rotations @ turns, noses_mm + np.einsum("bij,bj->bi", rotations, steps[:, 3:])


class CoarseAligner:
    def __init__(self, reference_mm: np.ndarray, regressions: np.ndarray) -> None:
        """`regressions` (stages, points + 1, 6) take gaps and a 1 to a step."""
        self._template, self._regressions = Template(reference_mm, GRID), regressions
        self._above_mouth = self._template.points_mm[:, 1] > NOSE_BASE_MM

    def survivors(
        self, image: RangeImage, rotations: np.ndarray, noses_mm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of the corrected poses that end nearest the reference."""
        smooth = image.smoothed_mm(SMOOTHING_MM)
        for regression in self._regressions:
            gaps = self._template.gaps_mm(image, smooth, rotations, noses_mm)
            rotations, noses_mm = corrected(rotations, noses_mm, gaps @ regression[:-1] + regression[-1])
        misfit_mm = np.abs(gaps[:, self._above_mouth]).mean(axis=1)
        rows = np.argsort(misfit_mm)[:MAX_SURVIVORS]
        rows = rows[misfit_mm[rows] <= MAX_MEAN_GAP_MM]
        return rotations[rows], noses_mm[rows]
