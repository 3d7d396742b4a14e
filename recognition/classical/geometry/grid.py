"""Pixel grids on the front of a face."""

from dataclasses import dataclass

import cv2
import numpy as np

from recognition.morphable.pen import PEN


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


FRONT = Grid(PEN.size, PEN.size, PEN.width_mm / 2, PEN.width_mm / 2, -PEN.width_mm / 2)
"""The whole face. It is the PEN frame, in which `Face.normalized_mm` lies."""
