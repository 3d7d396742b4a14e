"""The reference face, and how far a range image lies from it under any number of poses."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from recognition.classical.range_image import MIDDLE, PIXEL_MM, RangeImage

# No face is further than this from the reference. What is, such as hair or a hand, counts as no further.
MAX_GAP_MM = 12.0


@dataclass(frozen=True)
class Grid:
    """A rectangle of pixels on the front of a face, in head axes with the nose tip at the origin."""

    columns: int
    rows: int
    half_width_mm: float
    top_mm: float
    bottom_mm: float

    @property
    def pixel_mm(self) -> tuple[float, float]:
        return 2 * self.half_width_mm / self.columns, (self.top_mm - self.bottom_mm) / self.rows

    def places_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """x and y (rows, columns) of the pixels' centres."""
        across, down = self.pixel_mm
        x = (np.arange(self.columns, dtype=np.float32) + 0.5) * across - self.half_width_mm
        y = self.top_mm - (np.arange(self.rows, dtype=np.float32) + 0.5) * down
        return np.tile(x, (self.rows, 1)), np.tile(y[:, None], self.columns)

    def resampled(self, image: np.ndarray, onto: "Grid") -> np.ndarray:
        """An image on this grid, as it is on another."""
        (across, down), (new_across, new_down) = self.pixel_mm, onto.pixel_mm
        left = (self.half_width_mm - onto.half_width_mm + new_across / 2) / across - 0.5
        top = (self.top_mm - onto.top_mm + new_down / 2) / down - 0.5
        warp = np.array([[new_across / across, 0, left], [0, new_down / down, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, warp, (onto.columns, onto.rows), None, flags, cv2.BORDER_REPLICATE)


FRONT = Grid(128, 128, 90, 90, -90)
"""The whole face. It is the frame of `Face.normalized_mm`."""


class Template:
    """The reference face on one grid."""

    def __init__(self, reference_mm: np.ndarray, grid: Grid) -> None:
        """`reference_mm` holds heights on FRONT."""
        down, across = np.gradient(reference_mm, *FRONT.pixel_mm[::-1])
        self.height_mm, *slopes = (FRONT.resampled(image, grid) for image in (reference_mm, -across, down))
        self.points_mm = np.stack([*grid.places_mm(), self.height_mm], axis=-1).reshape(-1, 3)
        normals = np.stack([*slopes, np.ones_like(self.height_mm)], axis=-1).reshape(-1, 3)
        self.normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def gaps_mm(
        self, image: RangeImage, height_mm: np.ndarray, rotations: np.ndarray, noses_mm: np.ndarray
    ) -> np.ndarray:
        """(B, points): how far the image's heights lie outside the template, when that is posed in B ways."""
        return _gaps_mm(height_mm, image.distance_mm, self.points_mm, self.normals, rotations, noses_mm)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gaps_mm(
    height: np.ndarray,
    distance: float,
    points: np.ndarray,
    normals: np.ndarray,
    rotations: np.ndarray,
    noses: np.ndarray,
) -> np.ndarray:
    gaps = np.empty((len(rotations), len(points)), np.float32)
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
            # A gap along the line of sight is this much shorter along the normal.
            facing = max(r[2, 0] * normals[i, 0] + r[2, 1] * normals[i, 1] + r[2, 2] * normals[i, 2], 0.0)
            gap = (upper + (v - row) * (lower - upper) - z) * facing
            gaps[pose, i] = min(max(gap, -MAX_GAP_MM), MAX_GAP_MM)
    return gaps
