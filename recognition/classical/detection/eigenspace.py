"""The PCA classifier of inner faces: equations 3 to 9 of the paper."""

from dataclasses import dataclass

import numpy as np

from recognition.classical.geometry.grid import Grid
from recognition.classical.geometry.range_image import RangeImage
from recognition.classical.geometry.reference import ReferenceFace

INNER_FACE_GRID = Grid(96, 64, 48, 56, -16)
_SMOOTHING_MM = 2.5
MIN_CORRELATION = 0.98
"""The paper's threshold. Alone it is weak, since every patch is the reference plus bounded residuals."""
_FLOOR_MM = 0.3
"""Below any camera's noise, so that a perfect scan looks like a very good frame."""


def patches_mm(
    reference: ReferenceFace, image: RangeImage, rotations: np.ndarray, noses_mm: np.ndarray
) -> np.ndarray:
    """The inner face (B, pixels) under each pose. Where the camera cannot see it, it is the reference's."""
    residuals_mm = reference.residuals_mm(image, image.smoothed_mm(_SMOOTHING_MM), rotations, noses_mm)
    return reference.height_mm.ravel() + residuals_mm


@dataclass(frozen=True, eq=False)
class Eigenspace:
    mean_mm: np.ndarray
    """(pixels,)"""
    modes: np.ndarray
    """(modes, pixels), orthonormal."""
    sigmas_mm: np.ndarray
    """(modes,): how far faces spread along each."""

    def measure(self, patches_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For patches (B, pixels): the cross-correlation with the resynthesis, and features (B, modes + 1).

        The features are the weights in sigmas and the logarithm of the distance from the eigenspace. The
        modes can resynthesize any smooth object, but only with weights that no face has.
        """
        weights = (patches_mm - self.mean_mm) @ self.modes.T
        # Heights count from their mean: from a plane far behind, any two patches would correlate.
        one, other = (
            p - p.mean(axis=1, keepdims=True) for p in (patches_mm, self.mean_mm + weights @ self.modes)
        )
        correlation = np.vecdot(one, other) / np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
        distance_mm = np.std(one - other, axis=1)
        return correlation, np.column_stack([weights / self.sigmas_mm, np.log(distance_mm + _FLOOR_MM)])
