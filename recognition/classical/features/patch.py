"""The 128x128 patch that is recognized, and its shifted and rotated copies."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from recognition.classical.geometry.grid import FRONT, Grid
from recognition.classical.geometry.range_image import blurred

# From the forehead to the base of the nose. The paper includes the mouth, which expressions move the most.
GRID = Grid(128, 128, 60, 68, -10)
STORED_GRID = Grid(64, 48, 60, 68, -10)
"""The patch is so smooth that a gallery loses nothing by keeping it at this size."""


@dataclass(frozen=True)
class PatchSettings:
    smoothing_mm: float = 3.7
    """An 8x8 block is 7 mm wide, and would otherwise describe little but a consumer sensor's noise."""
    shift_px: float = 1.5
    """With `roll_deg`, the standard deviation of one person's alignment, which augmentation imitates."""
    roll_deg: float = 1.0
    signature_slope: float = 0.25
    """Slopes saturate at about this in a signature, so that a strand of hair cannot outweigh the face."""
    signature_bias: float = 0.3
    """A constant component, so that a face equal to the reference still has a direction."""


def embedding_of(surface_mm: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """From heights on FRONT. Averaging the two sides halves the noise, and evens out a turned head's."""
    smooth = blurred((surface_mm + surface_mm[:, ::-1]) / 2, settings.smoothing_mm / FRONT.pixel_mm[0])
    return FRONT.resampled(smooth, STORED_GRID).ravel()


def patch_of(embedding: np.ndarray) -> np.ndarray:
    """Heights on GRID."""
    stored = embedding.reshape(STORED_GRID.rows, STORED_GRID.columns)
    return cv2.resize(stored, (GRID.columns, GRID.rows), interpolation=cv2.INTER_LINEAR)


def augmented(
    patch_mm: np.ndarray, count: int, rng: np.random.Generator, settings: PatchSettings
) -> Iterator[np.ndarray]:
    """The patch itself, and then randomly shifted and rotated copies."""
    yield patch_mm
    middle = (GRID.columns - 1) / 2, (GRID.rows - 1) / 2
    for _ in range(count - 1):
        warp: np.ndarray = cv2.getRotationMatrix2D(middle, rng.normal(0, settings.roll_deg), 1)
        warp[:, 2] += rng.normal(0, settings.shift_px, 2)
        yield cv2.warpAffine(patch_mm, warp, patch_mm.shape, borderMode=cv2.BORDER_REPLICATE)


def signature_of(difference: np.ndarray, settings: PatchSettings) -> np.ndarray:
    """A unit vector of the slopes of one half of an embedding, less the reference's."""
    half = difference.reshape(STORED_GRID.rows, -1)[::2, : STORED_GRID.columns // 2 + 1 : 2]
    across, down = STORED_GRID.pixel_mm
    slopes = np.tanh(np.ravel(np.gradient(half, 2 * down, 2 * across)) / settings.signature_slope)
    vector = np.append(slopes, settings.signature_bias * len(slopes) ** 0.5).astype(np.float32)
    return vector / np.linalg.norm(vector)
