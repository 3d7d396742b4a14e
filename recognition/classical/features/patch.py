"""The patch that is recognized, and its shifted and rotated copies."""

from collections.abc import Iterator

import cv2
import numpy as np

from recognition.classical.geometry.grid import FRONT, Grid
from recognition.classical.geometry.range_image import blurred

GRID = Grid(128, 128, 66, 80, -76)
"""From the forehead to the chin."""
STORED_GRID = Grid(44, 50, 66, 80, -76)
"""The patch is so smooth that a gallery loses nothing by keeping one half of it at this size."""
# So many stored columns from beyond the middle give the blocks on the nose their neighbours.
_MIRRORED_COLUMNS = 2

_SMOOTHING_MM = 2.5
_AUGMENTED_PATCHES = 6
_SHIFT_PX = 0.7
"""With `_ROLL_DEG`, the standard deviation of the misalignment that compensation leaves."""
_ROLL_DEG = 0.5


def symmetric_mm(surface_mm: np.ndarray) -> np.ndarray:
    """Of heights on FRONT. Averaging the two sides halves the noise, and evens out a turned head's."""
    return blurred((surface_mm + surface_mm[:, ::-1]) / 2, _SMOOTHING_MM / FRONT.pixel_mm[0])


def embedding_of(symmetric: np.ndarray) -> np.ndarray:
    """The left half of heights on FRONT."""
    return FRONT.resampled(symmetric, STORED_GRID)[:, : STORED_GRID.columns // 2].ravel()


def patch_of(embedding: np.ndarray) -> np.ndarray:
    """(128, 128) of half the face. The other half would spend words and states on its mirror image."""
    half = np.pad(embedding.reshape(STORED_GRID.rows, -1), ((0, 0), (0, _MIRRORED_COLUMNS)), "symmetric")
    return cv2.resize(half, (GRID.columns, GRID.rows), interpolation=cv2.INTER_CUBIC)


def augmented(patch: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The patch itself, and then copies that are shifted, and rotated about the middle of the face."""
    yield patch
    for _ in range(_AUGMENTED_PATCHES - 1):
        warp: np.ndarray = cv2.getRotationMatrix2D((GRID.columns, GRID.rows / 2), rng.normal(0, _ROLL_DEG), 1)
        warp[:, 2] += rng.normal(0, _SHIFT_PX, 2)
        yield cv2.warpAffine(patch, warp, patch.shape, borderMode=cv2.BORDER_REPLICATE)
