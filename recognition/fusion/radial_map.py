"""A head as an image of its distance from its centre, in Lambert's equal-area projection about the nose."""

import cv2
import numpy as np

from sensors.geometry.rasterizer import interpolate

CENTRE_MM = np.array([0.0, -5.0, -100.0], np.float32)
"""In head axes. Seen from here, little of a head hides any other part."""
CELLS = 256
"""A side, which gives cells of 1.6 mm on the face."""
_FURTHEST_MM = 1000.0
# A slit that is narrower and deeper than this, such as the one between the lips, is shut.
_SLIT_WIDTH_MM, _SLIT_DEPTH_MM = 5.0, 3.0
# The map's width, at the scale that it has on the face.
_WIDTH_MM = 400.0
# A coarser cell averages the noise of so many finer ones, and needs that much less weight.
_CELLS_POOLED = 12.0


def polar(points_mm: np.ndarray, cells: int = CELLS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns, rows and radii (N,) of points (N, 3) in head axes."""
    x, y, z = (points_mm[:, axis] - CENTRE_MM[axis] for axis in range(3))
    radii_mm = np.sqrt(x * x + y * y + z * z)
    middle = (cells - 1) / 2
    scale = middle / np.sqrt(2 * radii_mm * np.maximum(radii_mm + z, 0) + 1e-3)
    return middle + scale * x, middle - scale * y, radii_mm


def radial_map(vertices_mm: np.ndarray, triangles: np.ndarray, cells: int = CELLS) -> np.ndarray:
    """(cells, cells): the radius of a mesh's outermost surface; 0 at the very back and off the disc."""
    columns, rows, radii_mm = polar(vertices_mm, cells)
    image = interpolate(columns, rows, _FURTHEST_MM - radii_mm, triangles, radii_mm, (cells, cells), -1)
    width = 2 * round(_SLIT_WIDTH_MM / 2 * cells / _WIDTH_MM) + 1
    closed = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((width, 1), np.uint8))
    return np.maximum(image, closed - _SLIT_DEPTH_MM)


def sample(image: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(N,) by bilinear interpolation."""
    # OpenCV takes no side of 32,768 or more.
    places = (np.resize(part.astype(np.float32), (len(part) // 1024 + 1, 1024)) for part in (columns, rows))
    values = cv2.remap(image, next(places), next(places), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return values.ravel()[: len(columns)]


def filled(values: np.ndarray, weights: np.ndarray, prior_weight: float) -> np.ndarray:
    """Pull-push interpolation: each cell is drawn toward a coarser mean, the more the less weight it has."""
    sums = values * weights
    if len(values) <= 4:
        return sums / (weights + prior_weight)
    coarse_weights = cv2.pyrDown(weights)
    coarse = filled(cv2.pyrDown(sums) / (coarse_weights + 1e-9), coarse_weights, prior_weight / _CELLS_POOLED)
    return (sums + prior_weight * cv2.pyrUp(coarse)) / (weights + prior_weight)
