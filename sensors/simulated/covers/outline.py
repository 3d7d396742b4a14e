"""A head in cylindrical coordinates, over which cloth and hair are draped."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics
from sensors.simulated.bodies.people import Person

AXIS_BEHIND_NOSE_MM = 105.0
MM_PER_RADIAN = 90.0
"""Lengths around the head are measured at this radius."""
_CELL_MM, _CELLS = 4.0, 88
_MAX_ANGLE_RAD = 2.0
# From this far away the rasterizer's perspective is as good as orthographic.
_FAR_MM = 2e4


class Outline:
    """The radius from an upright axis, by the way around the head and the height above the nose tip."""

    def __init__(self, person: Person) -> None:
        self.nose_mm = person.neutral_mm[person.heads.nose_vertex]
        x, y, z = (person.scalp.vertices_mm - self.nose_mm + (0, 0, AXIS_BEHIND_NOSE_MM)).T
        angle = np.arctan2(x, z)
        unrolled = np.stack([angle * MM_PER_RADIAN, y, _FAR_MM - np.hypot(x, z)], axis=1)
        unrolled[np.abs(angle) > _MAX_ANGLE_RAD] = np.nan
        lens = Intrinsics.centred(_CELLS, _CELLS, _FAR_MM / _CELL_MM)
        depth_mm = render([Mesh(unrolled, person.scalp.triangles)], lens).depth_mm
        self._radii_mm = np.where(depth_mm > 0, _FAR_MM - depth_mm, 0).astype(np.float32)

    def radii_mm(self, around_mm: np.ndarray, up_mm: np.ndarray, stiffness_mm: float = 0.0) -> np.ndarray:
        """Of the skin, or of a cloth that bridges the hollows narrower than about twice `stiffness_mm`."""
        radii_mm = self._radii_mm
        for _ in range(8 if stiffness_mm else 0):
            sagging = cv2.GaussianBlur(radii_mm, (0, 0), stiffness_mm / _CELL_MM / 2)
            radii_mm = np.maximum(sagging, self._radii_mm)
        cells = np.array([up_mm, around_mm]) / _CELL_MM + (_CELLS - 1) / 2
        return map_coordinates(radii_mm, cells, order=1, mode="nearest")

    def points_mm(self, around_mm: np.ndarray, up_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
        """(..., 3) in head axes."""
        angle = around_mm / MM_PER_RADIAN
        x, z = radii_mm * np.sin(angle), radii_mm * np.cos(angle) - AXIS_BEHIND_NOSE_MM
        return np.stack([x, up_mm, z], axis=-1) + self.nose_mm
