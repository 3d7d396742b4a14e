"""Where in a whole frame a nose tip may be: peaks of curvature with something like a face around them."""

from itertools import islice, pairwise

import cv2
import numpy as np

from recognition.classical.detection.curvature import PEAK, Curvature
from recognition.classical.geometry.range_image import FURTHER_MM, NEARER_MM, filled
from sensors.lens import Intrinsics

_RING = np.stack([f(np.arange(16) * np.pi / 8) for f in (np.cos, np.sin)], axis=1)
_BANDS_MM = tuple(np.geomspace(200, 1800, 6).tolist())
"""The frame is searched in bands of distance, each subsampled to pixels about `_WANTED_PIXEL_MM` wide."""
_WANTED_PIXEL_MM = 4.5
_COARSEST_PIXEL_MM = 7.0
_SMOOTHING_MM = 5.0
_NOSES_APART_MM = 14.0
_MAX_TIP_RADIUS_MM = 60.0
"""No nose tip is blunter than a ball of this radius, even when smoothed."""
_RINGS_MM = (24.0, 45.0)
"""Rings of these radii around a nose tip lie mostly on the face, within `_RING_DEPTHS_MM` of the tip."""
_RING_DEPTHS_MM = (55.0, 75.0)
_MIN_RING_SHARE = 0.3
_MIN_RISES_MM = (1.5, 10.0, 1.0)
"""How far most noses rise over opposite points of the inner ring, least and most, and of the outer."""
_LOW_SHARE = 0.4
"""A low nose, or a child's, rises by this share of that. It still stands in front of its face."""
_MAX_LOW_NOSES = 4
_USUAL_RISES_MM = (8.0, 17.0, 10.0)
_MAX_CANDIDATES = 12
GOOD_SCORE = 0.45
"""Most noses score this. Weaker candidates are tried only while no face has been found, to save time."""
SAME_HEAD_MM = 120.0
"""Candidates this near a nose tip belong to the same head."""


def nose_candidates_mm(z_mm: np.ndarray, intrinsics: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 3) in camera axes, the most promising first, and their scores from 0 to 1."""
    found = np.concatenate([_in_band(z_mm, intrinsics.fx, *band) for band in pairwise(_BANDS_MM)])
    # Nearer peaks come first, since the noise on a distant wall gives many false peaks.
    found = found[np.argsort(-found[:, 3] / found[:, 2] ** 2, kind="stable")]
    points_mm = intrinsics.rays(found[:, :2]) * found[:, 2:3]
    clear = np.flatnonzero(found[:, 4])[:_MAX_CANDIDATES]

    def distances_mm(row: int) -> np.ndarray:
        return np.linalg.norm(points_mm - points_mm[row], axis=1)

    foremost = (
        row
        for row in np.argsort(-found[:, 3] / found[:, 2] ** 3)
        if row not in clear and found[row, 2] <= found[distances_mm(row) < _RINGS_MM[1], 2].min()
    )
    best = [*clear, *islice(foremost, _MAX_LOW_NOSES)]
    return points_mm[best], found[best, 3]


def _in_band(z_mm: np.ndarray, focal_px: float, near_mm: float, far_mm: float) -> np.ndarray:
    """(N, 5): the column, row, z and score of each peak, and whether it is clearly like a nose."""
    native_mm = (near_mm * far_mm) ** 0.5 / focal_px
    step = max(round(_WANTED_PIXEL_MM / native_mm), 1)
    pixel_mm = step * native_mm
    coarse = np.ascontiguousarray(z_mm[step // 2 :: step, step // 2 :: step])
    if pixel_mm > _COARSEST_PIXEL_MM or not coarse.size:
        return np.empty((0, 5))
    left, top, width, height = cv2.boundingRect(((coarse > near_mm) & (coarse < far_mm)).view(np.uint8))
    if not width:
        return np.empty((0, 5))
    margin = round(1.5 * _RINGS_MM[-1] / pixel_mm)
    left, top, right, bottom = max(left - margin, 0), max(top - margin, 0), left + width, top + height
    coarse = coarse[top : bottom + margin, left : right + margin]
    known = (coarse > near_mm - NEARER_MM) & (coarse < far_mm + FURTHER_MM)
    smooth = filled(coarse, known, _SMOOTHING_MM / pixel_mm, far_mm + FURTHER_MM)
    curvature = Curvature.of(-smooth, pixel_mm)

    peaks = curvature.extrema(PEAK, _NOSES_APART_MM)
    at = peaks[:, 1], peaks[:, 0]
    z = smooth[at]
    sharp = curvature.gaussian_per_mm2[at] > _MAX_TIP_RADIUS_MM**-2
    # Bands overlap a little, since smoothing differs between them and could move a peak out of both.
    chosen = sharp & (z > near_mm - _SMOOTHING_MM) & (z < far_mm + _SMOOTHING_MM)
    peaks, z = peaks[chosen], z[chosen]
    score, high = _nose_scores(smooth, known, peaks, z, focal_px / step)
    # Inside a camera's near limit the tip is a hole.
    clear = high & known[at][chosen]
    return np.column_stack([np.add(peaks, (left, top)) * step + step // 2, z, score, clear])[score > 0]


def _nose_scores(
    z_mm: np.ndarray, known: np.ndarray, peaks: np.ndarray, peak_z_mm: np.ndarray, focal_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """How nose-like each peak is by its rise over the rings around it, from 0 to 1; and if it is high."""
    radii_px = np.outer(focal_px / peak_z_mm, _RINGS_MM)
    rings = np.rint(peaks[:, None, None] + radii_px[..., None, None] * _RING).astype(int)
    columns, rows = np.moveaxis(rings.clip(0, np.array(z_mm.shape[::-1]) - 1), -1, 0)
    behind_mm = z_mm[rows, columns] - peak_z_mm[:, None, None]
    on_face = known[rows, columns] & (np.abs(behind_mm) < np.array(_RING_DEPTHS_MM)[:, None])
    shares = on_face.mean(axis=2)
    # The mean of opposite sides hardly changes as the head turns.
    inner, outer = np.mean(np.split(behind_mm, 2, axis=2), axis=0).swapaxes(0, 1)
    # The outer ring may leave a turned face, and meet a stray pixel or a hand that is nearer than the nose.
    rises_mm = np.stack([inner.min(axis=1), inner.max(axis=1), np.sort(outer, axis=1)[:, 1]], axis=1)
    rise = (rises_mm / _MIN_RISES_MM).min(axis=1)
    plausible = (shares >= _MIN_RING_SHARE).all(axis=1) & (rise >= _LOW_SHARE)
    likeness = shares.prod(axis=1) * np.minimum(rises_mm / _USUAL_RISES_MM, 1).prod(axis=1)
    return plausible * likeness, rise >= 1
