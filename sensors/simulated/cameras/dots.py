"""The patterns that projectors cast."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

TILE = (64, 32)
"""A pattern repeats after this many mean spacings across and down, which is wider than a matcher searches."""
_TEXELS_PER_SPACING = 12

Layout = Callable[[np.random.Generator], np.ndarray]
"""Draws the places (N, 2) of one tile's dots, in mean spacings."""


def grid(per_spacing: int = 1) -> np.ndarray:
    """The places (N, 2) of a square grid over one tile."""
    return np.indices([side * per_spacing for side in TILE]).reshape(2, -1).T / per_spacing


def jittered(rng: np.random.Generator) -> np.ndarray:
    """One dot somewhere in each square, so that they are evenly spread, as a RealSense's are."""
    return grid() + rng.uniform(-0.4, 0.4, grid().shape)


def one_in_nine(rng: np.random.Generator) -> np.ndarray:
    """A ninth of the places on a fine grid are lit, as on a Kinect v1."""
    places = grid(3)
    return places[rng.random(len(places)) < 1 / 9]


@dataclass(frozen=True)
class Dots:
    layout: Layout
    spacing_px: float
    radius_px: float
    """One sigma, as the imagers see a dot."""
    seed: int = 0

    def at(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The light in these of the projector's pixels (height, width). Its mean is 1."""
        scale = np.float32(_TEXELS_PER_SPACING / self.spacing_px)
        return cv2.remap(self._tile, columns * scale, rows * scale, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)

    @cached_property
    def _tile(self) -> np.ndarray:
        rng, size = np.random.default_rng(self.seed), np.multiply(TILE, _TEXELS_PER_SPACING)
        columns, rows = (np.rint(self.layout(rng) * _TEXELS_PER_SPACING).astype(int) % size).T
        tile = np.zeros(size[::-1], np.float32)
        tile[rows, columns] = rng.uniform(0.6, 1.4, len(rows))
        sigma = self.radius_px / self.spacing_px * _TEXELS_PER_SPACING
        rim = int(4 * sigma) + 1
        tile = cv2.GaussianBlur(np.pad(tile, rim, "wrap"), (0, 0), sigma)[rim:-rim, rim:-rim]
        return tile / tile.mean()
