"""Triples of two pits and a peak that could be the inner eye corners and the nose tip."""

from dataclasses import dataclass

import numpy as np

from recognition.classical.detection.curvature import PEAK, PIT, Curvature
from recognition.classical.geometry.range_image import MIDDLE, PIXEL_MM, RangeImage

# The pits and the peak of an average face once it is smoothed, in head axes.
MEAN_LANDMARKS_MM = np.array([[-18.0, 34.0, -33.0], [18.0, 34.0, -33.0], [0.0, 2.0, -3.5]])

_SMOOTHING_MM = 4.5
"""Enough to remove most pits of a consumer sensor's noise, but not shallow eye corners."""
_LANDMARKS_APART_MM = 6.0
_NOSE_REACH_MM = 24.0
"""How far the nose tip may be from the centre of the range image. It moves less between two frames."""
_MAX_NOSES = 2
_MAX_PITS = 12
_MAX_HYPOTHESES = 12
_EYE_TO_EYE_MM = (20.0, 62.0)
_EYE_TO_NOSE_MM = (26.0, 72.0)
_MAX_ASYMMETRY_MM = 18.0
"""Between the distances from the nose to the two eyes."""
_MAX_TURN_DEG = 70.0
"""Generous, since three noisy landmarks may overstate the head's turn."""


@dataclass(frozen=True, eq=False)
class Hypotheses:
    curvature: Curvature
    landmarks_px: np.ndarray
    """(B, 3, 2): the eye corner on the image's left, the other one, and the nose tip."""
    rotations: np.ndarray
    """(B, 3, 3) from head axes to view axes."""
    noses_mm: np.ndarray
    """(B, 3) in view axes."""
    landmarks_mm: np.ndarray
    """(B, 3, 3) in view axes."""

    def nearest_px(self, rotation: np.ndarray, nose_mm: np.ndarray) -> np.ndarray:
        """The triple that fits a final pose best, or without any, where that pose has the landmarks."""
        expected_mm = MEAN_LANDMARKS_MM @ rotation.T + nose_mm
        if not len(self.landmarks_mm):
            return np.rint(MIDDLE + expected_mm[:, :2] * (1, -1) / PIXEL_MM).astype(int)
        errors_mm = np.linalg.norm(self.landmarks_mm - expected_mm, axis=2)
        return self.landmarks_px[errors_mm.sum(axis=1).argmin()]


def hypotheses(image: RangeImage) -> Hypotheses:
    smooth = image.smoothed_mm(_SMOOTHING_MM)
    curvature, points = Curvature.of(smooth, PIXEL_MM), image.points_mm(smooth)
    noses, pits = (curvature.extrema(kind, _LANDMARKS_APART_MM) for kind in (PEAK, PIT))
    noses = noses[np.linalg.norm(noses - MIDDLE, axis=1) * PIXEL_MM <= _NOSE_REACH_MM][:_MAX_NOSES]
    reach_px = (_EYE_TO_NOSE_MM[1] + _NOSE_REACH_MM / 2) / PIXEL_MM
    near = (np.linalg.norm(pits - MIDDLE, axis=1) < reach_px) & (pits[:, 1] < noses[:, 1].max(initial=0))
    pits = pits[near][:_MAX_PITS]

    one, other, nose = np.indices((len(pits), len(pits), len(noses))).reshape(3, -1)
    pixels = np.stack([pits[one], pits[other], noses[nose]], axis=1)
    triples = points[pixels[..., 1], pixels[..., 0]].astype(np.float64)
    allowed = _are_plausible(pixels, triples)
    pixels, triples = pixels[allowed], triples[allowed]
    rotations = _rotations(triples)
    # The trace of a rotation is 1 + 2 cos(angle).
    upright = np.flatnonzero(
        np.trace(rotations, axis1=1, axis2=2) > 1 + 2 * np.cos(np.radians(_MAX_TURN_DEG))
    )
    side_errors_mm = np.linalg.norm(_sides_mm(triples) - _sides_mm(MEAN_LANDMARKS_MM[None]), axis=1)
    best = upright[np.argsort(side_errors_mm[upright])[:_MAX_HYPOTHESES]]
    noses_mm = triples[best, 2] - rotations[best] @ MEAN_LANDMARKS_MM[2]
    return Hypotheses(curvature, pixels[best], rotations[best], noses_mm, triples[best])


def _are_plausible(pixels: np.ndarray, triples_mm: np.ndarray) -> np.ndarray:
    """The paper's rules, then the sizes in millimetres that only a range camera's calibration can give."""
    between, *to_nose = _sides_mm(triples_mm).T
    shorter, longer = np.minimum(*to_nose), np.maximum(*to_nose)
    unique = pixels[:, 0, 0] < pixels[:, 1, 0]
    nose_below = pixels[:, 2, 1] > pixels[:, :2, 1].max(axis=1)
    sized = (between > _EYE_TO_EYE_MM[0]) & (between < _EYE_TO_EYE_MM[1])
    sized &= (shorter > _EYE_TO_NOSE_MM[0]) & (longer < _EYE_TO_NOSE_MM[1])
    return unique & nose_below & (2 * between > longer) & sized & (longer - shorter < _MAX_ASYMMETRY_MM)


def _sides_mm(triples_mm: np.ndarray) -> np.ndarray:
    """(B, 3): from eye to eye, and from each to the nose."""
    return np.linalg.norm(triples_mm[:, [0, 0, 1]] - triples_mm[:, [1, 2, 2]], axis=2)


def _rotations(triples_mm: np.ndarray) -> np.ndarray:
    """(B, 3, 3) that lay the mean landmarks best onto each triple, by Kabsch's method."""
    left, _, right = np.linalg.svd(triples_mm.mT @ (MEAN_LANDMARKS_MM - MEAN_LANDMARKS_MM.mean(axis=0)))
    left[..., 2] *= np.linalg.det(left @ right)[:, None]
    return left @ right
