"""From a place in a frame to an aligned face: section 2 of the paper."""

from dataclasses import dataclass

import numpy as np

from recognition.classical.alignment.coarse import CoarseAligner
from recognition.classical.alignment.trimmed_icp import Alignment, TrimmedIcp
from recognition.classical.detection.curvature import Curvature
from recognition.classical.detection.eigenspace import Eigenspace, patches_mm
from recognition.classical.detection.hypotheses import hypotheses
from recognition.classical.geometry.range_image import RangeImage
from recognition.classical.geometry.reference import ReferenceFace
from recognition.classical.settings import ClassicalSettings


@dataclass(frozen=True, eq=False)
class Located:
    """Poses take head axes to the image's view axes."""

    image: RangeImage
    curvature: Curvature
    landmarks_px: np.ndarray
    coarse_rotation: np.ndarray
    coarse_nose_mm: np.ndarray
    fine: Alignment


class Locator:
    def __init__(
        self,
        reference_mm: np.ndarray,
        regressions: np.ndarray,
        space: Eigenspace,
        shape_modes_mm: np.ndarray,
        settings: ClassicalSettings,
    ) -> None:
        self._space, self._settings = space, settings
        self._aligner = CoarseAligner(reference_mm, regressions, settings.coarse)
        self._inner_face = ReferenceFace(reference_mm, settings.classifier.grid)
        rigid_part = ReferenceFace(reference_mm, settings.icp.grid)
        self._icp = TrimmedIcp(rigid_part.points_mm, rigid_part.normals, shape_modes_mm, settings.icp)

    def __call__(self, image: RangeImage) -> Located | None:
        """The face whose nose tip is near the image's centre, if the classifier accepts one."""
        candidates = hypotheses(image, self._settings.hypotheses)
        if not len(candidates.rotations):
            return None
        rotations, noses_mm = self._aligner.best_poses(image, candidates.rotations, candidates.noses_mm)
        if not len(rotations):
            return None
        classifier = self._settings.classifier
        patches = patches_mm(self._inner_face, image, rotations, noses_mm, classifier.smoothing_mm)
        correlations, mahalanobis_rms = self._space.measure(patches)
        valid = (correlations >= classifier.min_correlation) & (
            mahalanobis_rms <= classifier.max_mahalanobis_rms
        )
        if not valid.any():
            return None
        best = int(np.argmax(correlations * valid))
        measured_mm = image.points_mm(image.smoothed_mm(self._settings.icp.smoothing_mm))[image.measured]
        return Located(
            image,
            candidates.curvature,
            candidates.nearest_px(rotations[best], noses_mm[best]),
            rotations[best],
            noses_mm[best],
            self._icp(measured_mm, rotations[best], noses_mm[best]),
        )
