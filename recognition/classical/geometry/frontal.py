"""The measured surface of an aligned face, seen from the front."""

import numpy as np

from recognition.classical.geometry.grid import FRONT
from recognition.classical.geometry.range_image import SIZE, RangeImage
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics

# From this far away a perspective view is an orthographic one, while float32 still resolves 0.01 mm.
_FAR_MM = 100_000.0
_INTRINSICS = Intrinsics.centred(FRONT.columns, FRONT.rows, _FAR_MM / FRONT.pixel_mm[0])
# Neighbouring pixels that differ by more in depth lie on either side of an edge.
_MAX_STEP_MM = 9.0


def grid_triangles(rows: int, columns: int) -> np.ndarray:
    """(T, 3) over the pixels of an image, counter-clockwise as it is seen."""
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    a, b, c, d = (
        corner.ravel() for corner in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:])
    )
    return np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])


_TRIANGLES = grid_triangles(SIZE, SIZE)


def heights_from_front(vertices_mm: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Heights on FRONT of a mesh in head axes; NaN where there is none."""
    depth = render([Mesh(vertices_mm * (1, -1, -1) + (0, 0, _FAR_MM), triangles)], _INTRINSICS).depth_mm
    return np.where(depth > 0, np.float32(_FAR_MM) - depth, np.float32(np.nan))


def frontal_view(image: RangeImage, rotation: np.ndarray, origin_mm: np.ndarray) -> np.ndarray:
    """Heights on FRONT, for a pose in view axes; NaN where the camera measured nothing."""
    height = np.where(image.measured, image.height_mm, np.float32(np.nan))
    corners = np.stack([height[:-1, :-1], height[1:, :-1], height[1:, 1:], height[:-1, 1:]])
    whole = np.tile((np.ptp(corners, axis=0) < _MAX_STEP_MM).ravel(), 2)
    points = (image.points_mm(image.height_mm).reshape(-1, 3) - origin_mm) @ rotation
    return heights_from_front(points, _TRIANGLES.compress(whole, axis=0))
