"""The 128x128 patch that is recognized, and its shifted and rotated copies."""

from collections.abc import Iterator

import cv2
import numpy as np

from recognition.classical.range_image import blurred
from recognition.classical.reference import FRONT, Grid

# From the forehead to the base of the nose. The paper includes the mouth, which expressions move the most.
GRID = Grid(128, 128, 60, 68, -10)
STORED_GRID = Grid(64, 48, 60, 68, -10)
"""The patch is so smooth that a gallery loses nothing by keeping it at this size."""
# An 8x8 block is 7 mm wide, and would otherwise describe little but a consumer sensor's noise.
SMOOTHING_MM = 3.7
# How far the alignment of one person's face varies, in sigmas.
SHIFT_PX, ROLL_DEG = 1.5, 1.0
# In a signature a slope counts up to about this, so that a strand of hair cannot outweigh the face.
SIGNATURE_SLOPE = 0.25
# A constant of this size gives a direction even to a face that is just like the reference.
SIGNATURE_FLOOR = 0.3


def embedding_of(surface_mm: np.ndarray) -> np.ndarray:
    """From heights on FRONT. Averaging the two sides halves the noise, and evens out a turned head's."""
    smooth = blurred((surface_mm + surface_mm[:, ::-1]) / 2, SMOOTHING_MM / FRONT.pixel_mm[0])
    return FRONT.resampled(smooth, STORED_GRID).ravel()


def patch_of(embedding: np.ndarray) -> np.ndarray:
    """Heights on GRID."""
    stored = embedding.reshape(STORED_GRID.rows, STORED_GRID.columns)
    return cv2.resize(stored, (GRID.columns, GRID.rows), interpolation=cv2.INTER_LINEAR)


def copies(patch_mm: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The patch itself, and then as other alignments might have cut it."""
    yield patch_mm
    middle = (GRID.columns - 1) / 2, (GRID.rows - 1) / 2
    for _ in range(count - 1):
        warp: np.ndarray = cv2.getRotationMatrix2D(middle, rng.normal(0, ROLL_DEG), 1)
        warp[:, 2] += rng.normal(0, SHIFT_PX, 2)
        yield cv2.warpAffine(patch_mm, warp, patch_mm.shape, borderMode=cv2.BORDER_REPLICATE)


def signature_of(difference: np.ndarray) -> np.ndarray:
    """A unit vector of the slopes of one half of an embedding, less the reference's."""
    half = difference.reshape(STORED_GRID.rows, -1)[::2, : STORED_GRID.columns // 2 + 1 : 2]
    across, down = STORED_GRID.pixel_mm
    slopes = np.tanh(np.ravel(np.gradient(half, 2 * down, 2 * across)) / SIGNATURE_SLOPE)
    vector = np.append(slopes, SIGNATURE_FLOOR * len(slopes) ** 0.5).astype(np.float32)
    return vector / np.linalg.norm(vector)
