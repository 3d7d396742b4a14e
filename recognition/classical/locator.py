"""From a place in a frame to an aligned face: section 2 of the paper."""

from dataclasses import dataclass

import numpy as np

from recognition.classical import eigenspace
from recognition.classical.coarse_alignment import CoarseAligner
from recognition.classical.curvature import Curvature
from recognition.classical.eigenspace import Eigenspace
from recognition.classical.hypotheses import hypotheses
from recognition.classical.range_image import RangeImage
from recognition.classical.reference import Grid, Template
from recognition.classical.trimmed_icp import Alignment, TrimmedIcp

# The part of a face that expressions leave alone.
ICP_GRID = Grid(22, 22, 52, 66, -24)
ICP_SMOOTHING_MM = 1.5
# The first is the paper's threshold. Hardly any face comes near either.
MIN_CORRELATION, MAX_ODDNESS = 0.98, 2.2


@dataclass(frozen=True, eq=False)
class Located:
    """Poses take head axes to the image's view axes."""

    image: RangeImage
    curvature: Curvature
    landmarks_px: np.ndarray
    correlation: float
    oddness: float
    coarse_rotation: np.ndarray
    coarse_nose_mm: np.ndarray
    fine: Alignment


class Locator:
    def __init__(
        self, reference_mm: np.ndarray, regressions: np.ndarray, space: Eigenspace, bends_mm: np.ndarray
    ) -> None:
        self._aligner, self._space = CoarseAligner(reference_mm, regressions), space
        self._inner_face, rigid_part = (Template(reference_mm, grid) for grid in (eigenspace.GRID, ICP_GRID))
        self._icp = TrimmedIcp(rigid_part.points_mm, rigid_part.normals, bends_mm)

    def __call__(self, image: RangeImage) -> Located | None:
        """The face whose nose tip is near the image's centre, if the classifier accepts one."""
        guesses = hypotheses(image)
        if not len(guesses.rotations):
            return None
        rotations, noses_mm = self._aligner.survivors(image, guesses.rotations, guesses.noses_mm)
        if not len(rotations):
            return None
        patches_mm = eigenspace.patches_mm(self._inner_face, image, rotations, noses_mm)
        correlations, oddness = self._space.judge(patches_mm)
        valid = (correlations >= MIN_CORRELATION) & (oddness <= MAX_ODDNESS)
        if not valid.any():
            return None
        best = int(np.argmax(correlations * valid))
        measured_mm = image.points_mm(image.smoothed_mm(ICP_SMOOTHING_MM))[image.measured]
        return Located(
            image,
            guesses.curvature,
            guesses.nearest_px(rotations[best], noses_mm[best]),
            float(correlations[best]),
            float(oddness[best]),
            rotations[best],
            noses_mm[best],
            self._icp(measured_mm, rotations[best], noses_mm[best]),
        )
