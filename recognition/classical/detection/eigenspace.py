"""The PCA classifier of inner faces: equations 3 to 9 of the paper."""

from dataclasses import dataclass

import numpy as np

from recognition.classical.geometry.grid import Grid
from recognition.classical.geometry.range_image import RangeImage
from recognition.classical.geometry.reference import ReferenceFace


@dataclass(frozen=True)
class ClassifierSettings:
    grid: Grid = Grid(96, 64, 48, 56, -16)
    """The inner face."""
    smoothing_mm: float = 2.5
    min_correlation: float = 0.98
    """The paper's threshold."""
    max_mahalanobis_rms: float = 2.2
    """About twice that of an average face."""


def patches_mm(
    reference: ReferenceFace,
    image: RangeImage,
    rotations: np.ndarray,
    noses_mm: np.ndarray,
    smoothing_mm: float,
) -> np.ndarray:
    """The inner face (B, pixels) under each pose. Where the camera cannot see it, it is the reference's."""
    residuals_mm = reference.residuals_mm(image, image.smoothed_mm(smoothing_mm), rotations, noses_mm)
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
        """For patches (B, pixels): the cross-correlation with the resynthesis, and the Mahalanobis distance.

        The distance is a root mean square over the modes, about 1 for a face. It rejects smooth objects,
        which the modes can resynthesize too, but only with weights that no face has.
        """
        weights = (patches_mm - self.mean_mm) @ self.modes.T
        # Heights count from their mean: from a plane far behind, any two patches would correlate.
        one, other = (
            p - p.mean(axis=1, keepdims=True) for p in (patches_mm, self.mean_mm + weights @ self.modes)
        )
        correlation = np.vecdot(one, other) / np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
        return correlation, np.sqrt(np.mean((weights / self.sigmas_mm) ** 2, axis=1))
