"""Where in a whole frame a nose tip may be: peaks of curvature with something like a face around them."""

from dataclasses import dataclass
from itertools import islice, pairwise

import cv2
import numpy as np

from recognition.classical.detection.curvature import PEAK, Curvature, CurvatureSettings
from recognition.classical.geometry.range_image import FURTHER_MM, NEARER_MM, filled
from sensors.lens import Intrinsics

_RING = np.stack([f(np.arange(16) * np.pi / 8) for f in (np.cos, np.sin)], axis=1)


@dataclass(frozen=True)
class SearchSettings:
    bands_mm: tuple[float, ...] = tuple(np.geomspace(200, 1800, 6).tolist())
    """The frame is searched in bands of distance, each subsampled to pixels about `pixel_mm` wide."""
    pixel_mm: float = 4.5
    coarsest_pixel_mm: float = 7.0
    smoothing_mm: float = 5.0
    curvature: CurvatureSettings = CurvatureSettings()
    noses_apart_mm: float = 14.0
    max_tip_radius_mm: float = 60.0
    """No nose tip is blunter than a ball of this radius, even when smoothed."""
    rings_mm: tuple[float, float] = (24.0, 45.0)
    """Rings of these radii around a nose tip lie mostly on the face, within `ring_depths_mm` of the tip."""
    ring_depths_mm: tuple[float, float] = (55.0, 75.0)
    min_ring_share: float = 0.3
    min_rises_mm: tuple[float, float, float] = (1.5, 10.0, 1.0)
    """How far most noses rise over opposite points of the inner ring, least and most, and of the outer."""
    low_share: float = 0.4
    """A low nose, or a child's, rises by this share of that. It still stands in front of its face."""
    max_low_noses: int = 4
    usual_rises_mm: tuple[float, float, float] = (8.0, 17.0, 10.0)
    max_candidates: int = 12
    good_score: float = 0.45
    """Most noses score this. Weaker candidates are tried only while no face has been found, to save time."""
    same_head_mm: float = 120.0
    """Candidates this near a nose tip belong to the same head."""


def nose_candidates_mm(
    z_mm: np.ndarray, intrinsics: Intrinsics, settings: SearchSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 3) in camera axes, the most promising first, and their scores from 0 to 1."""
    bands = pairwise(settings.bands_mm)
    found = np.concatenate([_in_band(z_mm, intrinsics.fx, *band, settings) for band in bands])
    # Nearer peaks come first, since the noise on a distant wall gives many false peaks.
    found = found[np.argsort(-found[:, 3] / found[:, 2] ** 2, kind="stable")]
    points_mm = intrinsics.rays(found[:, :2]) * found[:, 2:3]
    clear = np.flatnonzero(found[:, 4])[: settings.max_candidates]

    def distances_mm(row: int) -> np.ndarray:
        return np.linalg.norm(points_mm - points_mm[row], axis=1)

    foremost = (
        row
        for row in np.argsort(-found[:, 3] / found[:, 2] ** 3)
        if row not in clear and found[row, 2] <= found[distances_mm(row) < settings.rings_mm[1], 2].min()
    )
    best = [*clear, *islice(foremost, settings.max_low_noses)]
    return points_mm[best], found[best, 3]


def _in_band(
    z_mm: np.ndarray, focal_px: float, near_mm: float, far_mm: float, settings: SearchSettings
) -> np.ndarray:
    """(N, 5): the column, row, z and score of each peak, and whether it is clearly like a nose."""
    native_mm = (near_mm * far_mm) ** 0.5 / focal_px
    step = max(round(settings.pixel_mm / native_mm), 1)
    pixel_mm = step * native_mm
    coarse = np.ascontiguousarray(z_mm[step // 2 :: step, step // 2 :: step])
    if pixel_mm > settings.coarsest_pixel_mm or not coarse.size:
        return np.empty((0, 5))
    left, top, width, height = cv2.boundingRect(((coarse > near_mm) & (coarse < far_mm)).view(np.uint8))
    if not width:
        return np.empty((0, 5))
    margin = round(1.5 * settings.rings_mm[-1] / pixel_mm)
    left, top, right, bottom = max(left - margin, 0), max(top - margin, 0), left + width, top + height
    coarse = coarse[top : bottom + margin, left : right + margin]
    known = (coarse > near_mm - NEARER_MM) & (coarse < far_mm + FURTHER_MM)
    smooth = filled(coarse, known, settings.smoothing_mm / pixel_mm, far_mm + FURTHER_MM)
    curvature = Curvature.of(-smooth, pixel_mm, settings.curvature)

    peaks = curvature.extrema(PEAK, settings.noses_apart_mm)
    at = peaks[:, 1], peaks[:, 0]
    z = smooth[at]
    sharp = curvature.gaussian_per_mm2[at] > settings.max_tip_radius_mm**-2
    # Bands overlap a little, since smoothing differs between them and could move a peak out of both.
    chosen = sharp & (z > near_mm - settings.smoothing_mm) & (z < far_mm + settings.smoothing_mm)
    peaks, z = peaks[chosen], z[chosen]
    score, high = _nose_scores(smooth, known, peaks, z, focal_px / step, settings)
    # Inside a camera's near limit the tip is a hole.
    clear = high & known[at][chosen]
    return np.column_stack([np.add(peaks, (left, top)) * step + step // 2, z, score, clear])[score > 0]


def _nose_scores(
    z_mm: np.ndarray,
    known: np.ndarray,
    peaks: np.ndarray,
    peak_z_mm: np.ndarray,
    focal_px: float,
    settings: SearchSettings,
) -> tuple[np.ndarray, np.ndarray]:
    """How nose-like each peak is by its rise over the rings around it, from 0 to 1; and if it is high."""
    radii_px = np.outer(focal_px / peak_z_mm, settings.rings_mm)
    rings = np.rint(peaks[:, None, None] + radii_px[..., None, None] * _RING).astype(int)
    columns, rows = np.moveaxis(rings.clip(0, np.array(z_mm.shape[::-1]) - 1), -1, 0)
    behind_mm = z_mm[rows, columns] - peak_z_mm[:, None, None]
    shares = (known[rows, columns] & (np.abs(behind_mm) < np.array(settings.ring_depths_mm)[:, None])).mean(
        axis=2
    )
    # The mean of opposite sides hardly changes as the head turns.
    inner, outer = np.mean(np.split(behind_mm, 2, axis=2), axis=0).swapaxes(0, 1)
    # The outer ring may leave a turned face, and meet a stray pixel or a hand that is nearer than the nose.
    rises_mm = np.stack([inner.min(axis=1), inner.max(axis=1), np.sort(outer, axis=1)[:, 1]], axis=1)
    rise = (rises_mm / settings.min_rises_mm).min(axis=1)
    plausible = (shares >= settings.min_ring_share).all(axis=1) & (rise >= settings.low_share)
    likeness = shares.prod(axis=1) * np.minimum(rises_mm / settings.usual_rises_mm, 1).prod(axis=1)
    return plausible * likeness, rise >= 1
