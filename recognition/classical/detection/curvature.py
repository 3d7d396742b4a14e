"""Mean and Gaussian curvature of a height map, and the peaks and pits that they mark."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

PEAK, PIT = 1, -1
_FLAT_PER_MM = 1 / 250
"""Curvature counts as zero where a surface is flatter than a ball of 250 mm radius."""
_MIN_REGION_MM2 = 12.0
"""The paper's minimum size of a region. Smaller ones are noise."""


@dataclass(frozen=True, eq=False)
class Curvature:
    mean_per_mm: np.ndarray
    """H: positive on a peak."""
    gaussian_per_mm2: np.ndarray
    """K: positive on a peak and in a pit, negative on a saddle."""
    pixel_mm: float

    @classmethod
    def of(cls, height_mm: np.ndarray, pixel_mm: float) -> "Curvature":
        """From float32 heights toward the viewer, which should be smooth."""

        def derivative(across: int, down: int) -> np.ndarray:
            scale = 0.5 ** (across % 2 + down % 2) / pixel_mm ** (across + down)
            return cv2.Sobel(height_mm, -1, across, down, ksize=1, scale=scale)

        x, y, xx, xy, yy = (derivative(*order) for order in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2)))
        metric = 1 + x * x + y * y
        mean = (2 * x * y * xy - (1 + x * x) * yy - (1 + y * y) * xx) / (2 * metric * np.sqrt(metric))
        return cls(mean, (xx * yy - xy * xy) / (metric * metric), pixel_mm)

    @cached_property
    def regions(self) -> np.ndarray:
        """int8: PEAK where the surface is convex in every direction, PIT where it is concave, else 0."""
        elliptic, convex = self.gaussian_per_mm2 > _FLAT_PER_MM**2, self.mean_per_mm > 0
        return (elliptic & convex).view(np.int8) - (elliptic & ~convex).view(np.int8)

    def extrema(self, kind: int, apart_mm: float) -> np.ndarray:
        """Columns and rows (N, 2) of the local maxima of K in the regions of one kind, highest first."""
        inside = self.regions == kind
        sharpness = self.gaussian_per_mm2 * inside
        kernel = np.ones((2 * round(apart_mm / self.pixel_mm) + 1,) * 2, np.uint8)
        places = np.flatnonzero((sharpness == cv2.dilate(sharpness, kernel)) & inside)
        if self.pixel_mm**2 < _MIN_REGION_MM2:
            labels = cv2.connectedComponents(inside.view(np.uint8))[1].ravel()
            sizes = np.bincount(labels[inside.ravel()], minlength=1)[labels[places]]
            places = places[sizes * self.pixel_mm**2 >= _MIN_REGION_MM2]
        places = places[np.argsort(-sharpness.ravel()[places])]
        return np.stack(np.divmod(places, inside.shape[1])[::-1], axis=1)
