"""The PCA classifier of inner faces: equations 3 to 9 of the paper."""

from dataclasses import dataclass

import numpy as np

from recognition.classical.range_image import RangeImage
from recognition.classical.reference import Grid, Template

GRID = Grid(96, 64, 48, 56, -16)
SMOOTHING_MM = 2.5
KEPT_VARIANCE = 0.98


def patches_mm(
    template: Template, image: RangeImage, rotations: np.ndarray, noses_mm: np.ndarray
) -> np.ndarray:
    """The inner face (B, pixels) under each pose. Where the camera cannot see it, it is the reference's."""
    gaps_mm = template.gaps_mm(image, image.smoothed_mm(SMOOTHING_MM), rotations, noses_mm)
    return template.height_mm.ravel() + gaps_mm


@dataclass(frozen=True, eq=False)
class Eigenspace:
    mean_mm: np.ndarray
    """(pixels,)"""
    modes: np.ndarray
    """(modes, pixels), orthonormal."""
    sigmas_mm: np.ndarray
    """(modes,): how far faces spread along each."""

    def judge(self, patches_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For patches (B, pixels): the cross-correlation with the resynthesis, and the oddness.

        Oddness is the root mean square of the weights in sigmas, about 1 for a face. The modes can also
        resynthesize many a smooth thing that is no face, but only with weights that no face has.
        """
        weights = (patches_mm - self.mean_mm) @ self.modes.T
        # Heights count from their mean: from a plane far behind, any two patches would correlate.
        one, other = (
            p - p.mean(axis=1, keepdims=True) for p in (patches_mm, self.mean_mm + weights @ self.modes)
        )
        correlation = np.vecdot(one, other) / np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
        return correlation, np.sqrt(np.mean((weights / self.sigmas_mm) ** 2, axis=1))
