"""Where in a whole frame a nose tip may be: peaks of curvature with something like a face around them."""

from itertools import pairwise

import cv2
import numpy as np

from recognition.classical.curvature import PEAK, Curvature
from recognition.classical.range_image import FURTHER_MM, NEARER_MM, filled
from sensors.lens import Intrinsics

# The frame is searched in bands of distance, each at a scale where a pixel is about PIXEL_MM wide.
BANDS_MM = np.geomspace(200, 1800, 6).tolist()
PIXEL_MM, COARSEST_PIXEL_MM = 4.5, 7.0
SMOOTHING_MM = 5.0
NOSES_APART_MM = 14.0
# No nose tip is blunter than a ball of this radius, even when smoothed.
MAX_TIP_RADIUS_MM = 60.0
# Rings of these radii around a nose tip lie mostly on the face, within these depths of the tip.
RINGS_MM, RING_DEPTHS_MM, MIN_RING_SHARE = np.array([24.0, 45.0]), np.array([55.0, 75.0]), 0.3
# How far a nose stands out from opposite sides of the inner ring, where it does so least and most, and from
# the outer ring: what every nose reaches, and what most do.
MIN_RISES_MM, USUAL_RISES_MM = np.array([1.5, 10.0, 1.0]), np.array([8.0, 17.0, 10.0])
MAX_CANDIDATES = 12
_RING = np.stack([f(np.arange(16) * np.pi / 8) for f in (np.cos, np.sin)], axis=1)


def nose_candidates_mm(
    z_mm: np.ndarray, lens: Intrinsics, furthest_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 3) in camera axes, the most promising first, and their merits from 0 to 1."""
    bands = ((near_mm, min(far_mm, furthest_mm)) for near_mm, far_mm in pairwise(BANDS_MM))
    found = np.concatenate([_in_band(z_mm, lens.fx, *band) for band in bands])
    # Nearer peaks come first, since a distant wall's noise is full of noses.
    best = found[np.argsort(-found[:, 3] / found[:, 2], kind="stable")[:MAX_CANDIDATES]]
    return lens.rays(best[:, :2]) * best[:, 2:3], best[:, 3]


def _in_band(z_mm: np.ndarray, focal_px: float, near_mm: float, far_mm: float) -> np.ndarray:
    """(N, 4): the column, row, z and merit of each peak."""
    native_mm = (near_mm * far_mm) ** 0.5 / focal_px
    step = max(round(PIXEL_MM / native_mm), 1)
    pixel_mm = step * native_mm
    coarse = np.ascontiguousarray(z_mm[step // 2 :: step, step // 2 :: step])
    if pixel_mm > COARSEST_PIXEL_MM or near_mm >= far_mm or not coarse.size:
        return np.empty((0, 4))
    left, top, width, height = cv2.boundingRect(((coarse > near_mm) & (coarse < far_mm)).view(np.uint8))
    if not width:
        return np.empty((0, 4))
    margin = round(1.5 * RINGS_MM[-1] / pixel_mm)
    left, top, right, bottom = max(left - margin, 0), max(top - margin, 0), left + width, top + height
    coarse = coarse[top : bottom + margin, left : right + margin]
    known = (coarse > near_mm - NEARER_MM) & (coarse < far_mm + FURTHER_MM)
    smooth = filled(coarse, known, SMOOTHING_MM / pixel_mm, far_mm + FURTHER_MM)
    curvature = Curvature.of(-smooth, pixel_mm)

    peaks = curvature.extremes(PEAK, NOSES_APART_MM)
    at = peaks[:, 1], peaks[:, 0]
    z = smooth[at]
    sharp = curvature.gaussian_per_mm2[at] > MAX_TIP_RADIUS_MM**-2
    # Bands overlap a little, since smoothing differs between them and could move a peak out of both.
    chosen = sharp & known[at] & (z > near_mm - SMOOTHING_MM) & (z < far_mm + SMOOTHING_MM)
    peaks, z = peaks[chosen], z[chosen]
    merit = _merit(smooth, known, peaks, z, focal_px / step)
    return np.column_stack([np.add(peaks, (left, top)) * step + step // 2, z, merit])[merit > 0]


def _merit(
    z_mm: np.ndarray, known: np.ndarray, peaks: np.ndarray, peak_z_mm: np.ndarray, focal_px: float
) -> np.ndarray:
    """How like a nose each peak stands out from the rings around it, from 0 to 1."""
    radii_px = np.outer(focal_px / peak_z_mm, RINGS_MM)
    rings = np.rint(peaks[:, None, None] + radii_px[..., None, None] * _RING).astype(int)
    columns, rows = np.moveaxis(rings.clip(0, np.array(z_mm.shape[::-1]) - 1), -1, 0)
    behind_mm = z_mm[rows, columns] - peak_z_mm[:, None, None]
    shares = (known[rows, columns] & (np.abs(behind_mm) < RING_DEPTHS_MM[:, None])).mean(axis=2)
    # The mean of opposite sides hardly changes as the head turns.
    inner, outer = np.mean(np.split(behind_mm, 2, axis=2), axis=0).swapaxes(0, 1)
    rises_mm = np.stack([inner.min(axis=1), inner.max(axis=1), outer.min(axis=1)], axis=1)
    plausible = (shares >= MIN_RING_SHARE).all(axis=1) & (rises_mm >= MIN_RISES_MM).all(axis=1)
    return plausible * shares.prod(axis=1) * np.minimum(rises_mm / USUAL_RISES_MM, 1).prod(axis=1)
