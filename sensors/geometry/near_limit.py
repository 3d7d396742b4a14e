"""Tells when something has come nearer than the camera can measure."""

import cv2
import numpy as np

from sensors.frame import DepthFrame

FURTHEST_NEAR_LIMIT_MM = 900.0
_LIMIT_SLACK = 1.2
"""A stated limit is rounded, and moves with the target's colour."""
_FOCAL_PX = 120
"""Of the thinned image, whose pixels are then about 4 mm wide at the limit."""
_STRAY_PIXELS = 8
_RIM_DEPTH_MM = 20.0
_RIM_GAP_PX = 21
"""A rim breaks where the surface is steep."""
_NOSE_AND_LIPS_MM, _HEAD_MM, _SHOULDERS_MM = 35.0, 100.0, 700.0
_MIN_RIM_SHARE, _MIN_EMPTY_SHARE = 0.5, 0.45


def has_near_limit_hole(frame: DepthFrame) -> bool:
    """The near limit slices the front off a body, which leaves a hole inside a rim of the nearest depth.

    What is wholly inside the limit leaves no rim, and cannot be told from a window or a black screen.
    """
    step = max(round(frame.intrinsics.fx / _FOCAL_PX), 1)
    counts = frame.depth[::step, ::step]
    empty = (counts == 0) | (counts == np.iinfo(np.uint16).max)
    if np.count_nonzero(~empty) <= _STRAY_PIXELS:
        return False
    nearest_mm = float(np.partition(counts[~empty], _STRAY_PIXELS)[_STRAY_PIXELS]) * frame.unit_mm
    if nearest_mm > (_LIMIT_SLACK * frame.limits.near_mm or FURTHEST_NEAR_LIMIT_MM):
        return False
    beside_hole = cv2.dilate(empty.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool) & ~empty
    rim = beside_hole & (np.abs(counts * frame.unit_mm - nearest_mm) <= _RIM_DEPTH_MM)
    rim_px, pixel_mm = np.argwhere(rim)[:, ::-1].astype(np.int32), step * nearest_mm / frame.intrinsics.fx
    # Deep inside the limit only scraps of rim are left, at the ears and neck. At a known depth they will do.
    if frame.limits.near_mm and len(rim_px) and _encloses(rim_px, empty, pixel_mm, _HEAD_MM, 0.0):
        return True
    # Clutter on a desk may run into the limit too, so each rim is also judged by itself.
    groups, labels = cv2.connectedComponents(
        cv2.dilate(rim.view(np.uint8), np.ones((_RIM_GAP_PX,) * 2, np.uint8))
    )
    rims_px = (rim_px[labels[rim] == group] for group in range(1, groups))
    return any(_encloses(one, empty, pixel_mm, _NOSE_AND_LIPS_MM, _MIN_RIM_SHARE) for one in rims_px)


def _encloses(
    rim_px: np.ndarray, empty: np.ndarray, pixel_mm: float, min_width_mm: float, min_rim_share: float
) -> bool:
    """Whether a rim (N, 2) goes round a hole. That of a desk or a wall is straight, and encloses nothing."""
    outline = cv2.convexHull(rim_px)
    sides_mm = np.array(cv2.minAreaRect(outline)[1]) * pixel_mm
    if sides_mm.min() < min_width_mm or sides_mm.max() > _SHOULDERS_MM:
        return False
    if len(rim_px) < min_rim_share * cv2.arcLength(outline, closed=True):
        return False
    inside = cv2.fillConvexPoly(np.zeros(empty.shape, np.uint8), outline, 1).view(bool)
    return bool(empty[inside].mean() >= _MIN_EMPTY_SHARE)
