"""The reference face, and how far a range image lies from it under any number of poses."""

import numba
import numpy as np

from recognition.classical.geometry.grid import FRONT, Grid
from recognition.classical.geometry.range_image import MIDDLE, PIXEL_MM, RangeImage

# Residuals are clipped here: no face is further from the reference, only hair or a hand.
MAX_RESIDUAL_MM = 12.0


class ReferenceFace:
    """The reference face on one grid."""

    def __init__(self, reference_mm: np.ndarray, grid: Grid) -> None:
        """`reference_mm` holds heights on FRONT."""
        down, across = np.gradient(reference_mm, *FRONT.pixel_mm[::-1])
        self.height_mm, *slopes = (FRONT.resampled(image, grid) for image in (reference_mm, -across, down))
        self.points_mm = np.stack([*grid.places_mm(), self.height_mm], axis=-1).reshape(-1, 3)
        normals = np.stack([*slopes, np.ones_like(self.height_mm)], axis=-1).reshape(-1, 3)
        self.normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def residuals_mm(
        self, image: RangeImage, height_mm: np.ndarray, rotations: np.ndarray, noses_mm: np.ndarray
    ) -> np.ndarray:
        """(B, points): how far the image's heights lie outside the reference in each of B poses."""
        return _residuals_mm(height_mm, image.distance_mm, self.points_mm, self.normals, rotations, noses_mm)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _residuals_mm(
    height: np.ndarray,
    distance: float,
    points: np.ndarray,
    normals: np.ndarray,
    rotations: np.ndarray,
    noses: np.ndarray,
) -> np.ndarray:
    residuals = np.empty((len(rotations), len(points)), np.float32)
    last = len(height) - 1.001
    for pose in range(len(rotations)):
        r, t = rotations[pose], noses[pose]
        for i in range(len(points)):
            a, b, c = points[i, 0], points[i, 1], points[i, 2]
            z = r[2, 0] * a + r[2, 1] * b + r[2, 2] * c + t[2]
            scale = distance / (PIXEL_MM * max(distance - z, 1.0))
            u = min(max(MIDDLE + scale * (r[0, 0] * a + r[0, 1] * b + r[0, 2] * c + t[0]), 0.0), last)
            v = min(max(MIDDLE - scale * (r[1, 0] * a + r[1, 1] * b + r[1, 2] * c + t[1]), 0.0), last)
            column, row = int(u), int(v)
            upper = height[row, column] + (u - column) * (height[row, column + 1] - height[row, column])
            lower = height[row + 1, column]
            lower += (u - column) * (height[row + 1, column + 1] - lower)
            # A residual along the line of sight is this much shorter along the normal.
            facing = max(r[2, 0] * normals[i, 0] + r[2, 1] * normals[i, 1] + r[2, 2] * normals[i, 2], 0.0)
            residual = (upper + (v - row) * (lower - upper) - z) * facing
            residuals[pose, i] = min(max(residual, -MAX_RESIDUAL_MM), MAX_RESIDUAL_MM)
    return residuals
