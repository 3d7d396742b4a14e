"""From a place in a frame to an aligned face: section 2 of the paper."""

import numpy as np

from recognition.classical.alignment.coarse import CoarseAligner
from recognition.classical.alignment.trimmed_icp import ICP_GRID, ICP_SMOOTHING_MM, TrimmedIcp
from recognition.classical.detection.classifier import FaceClassifier
from recognition.classical.detection.eigenspace import (
    INNER_FACE_GRID,
    MIN_CORRELATION,
    Eigenspace,
    patches_mm,
)
from recognition.classical.detection.hypotheses import MEAN_LANDMARKS_MM, Hypotheses, hypotheses
from recognition.classical.features.located import Candidate, Located
from recognition.classical.features.surface import Surface
from recognition.classical.geometry.grid import FRONT, Grid
from recognition.classical.geometry.range_image import RangeImage, blurred
from recognition.classical.geometry.reference import ReferenceFace

_DETAIL_GRID, _DETAIL_SIGMAS_PX = Grid(10, 11, 45, 55, -55), (2.5, 8.0)


class Locator:
    def __init__(
        self, reference_mm: np.ndarray, regressions: np.ndarray, space: Eigenspace, shape_modes_mm: np.ndarray
    ) -> None:
        self._reference_mm, self._space = reference_mm, space
        self._aligner = CoarseAligner(reference_mm, regressions)
        self._inner_face = ReferenceFace(reference_mm, INNER_FACE_GRID)
        rigid_part = ReferenceFace(reference_mm, ICP_GRID)
        self._icp = TrimmedIcp(rigid_part.points_mm, rigid_part.normals, shape_modes_mm)

    def __call__(self, image: RangeImage, classifier: FaceClassifier) -> Located | None:
        """The face whose nose tip is near the image's centre, if the classifier accepts one."""
        candidates = self.candidates(image)
        if not candidates:
            return None
        margins = classifier.gate.margins(np.array([candidate.features for candidate in candidates]))
        if margins.max() < 0:
            return None
        found = self.aligned(candidates[int(margins.argmax())])
        return found if classifier.verifier.margins(found.features[None])[0] >= 0 else None

    def candidates(self, image: RangeImage) -> list[Candidate]:
        """A flat face may have no pits at its eyes, so a frontal pose at the centre is tried too."""
        triples = hypotheses(image)
        rotations = np.concatenate([triples.rotations, np.eye(3)[None]])
        noses_mm = np.concatenate([triples.noses_mm, -MEAN_LANDMARKS_MM[2:]])
        return self.correlated(image, triples, *self._aligner.best_poses(image, rotations, noses_mm))

    def correlated(
        self, image: RangeImage, triples: Hypotheses, rotations: np.ndarray, noses_mm: np.ndarray
    ) -> list[Candidate]:
        """The poses that pass the paper's test, with its choice first."""
        if not len(rotations):
            return []
        patches = patches_mm(self._inner_face, image, rotations, noses_mm)
        correlations, features = self._space.measure(patches)
        return [
            Candidate(image, triples, rotations[row], noses_mm[row], features[row])
            for row in np.argsort(-correlations)
            if correlations[row] >= MIN_CORRELATION
        ]

    def aligned(self, candidate: Candidate) -> Located:
        image = candidate.image
        measured_mm = image.points_mm(image.smoothed_mm(ICP_SMOOTHING_MM))[image.measured]
        fine = self._icp(measured_mm, candidate.rotation, candidate.nose_mm)
        surface = Surface.of(image, fine, self._reference_mm)
        residuals_mm = surface.height_mm - self._reference_mm
        # Paper can be folded to a nose, but then has no detail around it: no sockets, cheeks or lips.
        detail_mm = blurred(residuals_mm, _DETAIL_SIGMAS_PX[0]) - blurred(residuals_mm, _DETAIL_SIGMAS_PX[1])
        both_sides_mm = FRONT.resampled(detail_mm + detail_mm[:, ::-1], _DETAIL_GRID)
        half_mm = both_sides_mm[:, : _DETAIL_GRID.columns // 2]
        features = np.r_[candidate.features, fine.shape_coefficients, fine.error_mm, half_mm.ravel()]
        return Located(candidate, fine, surface, detail_mm, features)
