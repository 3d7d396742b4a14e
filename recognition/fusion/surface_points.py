"""The pixels around a head as points in its own axes."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from recognition.face import Face
from recognition.fusion.radial_map import CENTRE_MM
from sensors.frame import DepthFrame

# From the head's centre, this takes in any hair down to the neckline.
_RADIUS_MM = 185.0
# Finer pixels than this are skipped, since the radial map could not hold their detail.
_FINEST_MM = 1.1
# A surface that is seen at a flatter angle, as a cosine, is mostly pixels that fly between two others.
_GRAZING = 0.35
# A smaller island of pixels is a speck of noise.
_SPECK_MM2 = 150.0
# The lowest y by z in head axes, from the nape to below a beard. What lies lower is collar and shoulders.
_JAWLINE_MM = (-110.0, -25.0), (-65.0, -115.0)


def head_points(frame: DepthFrame, face: Face, others: Sequence[Face]) -> tuple[np.ndarray, np.ndarray]:
    """Points (N, 3), and weights (N,) that fall from 1 as the view of them grazes."""
    fit, lens = face.reconstruction, frame.intrinsics
    pixel_mm = face.nose_mm[2] / lens.fx
    radius, stride = math.ceil(_RADIUS_MM / pixel_mm), math.ceil(_FINEST_MM / pixel_mm)
    centre_mm = _centre_mm(face)
    left, top = (round(float(place)) - radius for place in lens.project(centre_mm))
    part = frame.cropped(left, top, 2 * radius, 2 * radius)
    depth_mm, step_mm = part.millimetres()[::stride, ::stride], float(stride * pixel_mm)
    if not depth_mm.size:
        return np.empty((0, 3), np.float32), np.empty(0, np.float32)
    slope_x, slope_y = _slopes(depth_mm) / step_mm, _slopes(depth_mm.T).T / step_mm
    facing = 1 / np.sqrt(1 + slope_x**2 + slope_y**2)
    usable = (np.abs(depth_mm - float(centre_mm[2])) < _RADIUS_MM) & (facing > _GRAZING)
    _, islands, sizes, _ = cv2.connectedComponentsWithStats(usable.astype(np.uint8, "C"), connectivity=4)
    rows, columns = np.nonzero(usable & (sizes[:, cv2.CC_STAT_AREA] * step_mm**2 > _SPECK_MM2)[islands])
    rays = part.intrinsics.rays(stride * np.column_stack([columns, rows]))
    sensed_mm = rays * depth_mm[rows, columns, None]
    points_mm = (sensed_mm - fit.translation_mm.astype(np.float32)) @ fit.rotation.astype(np.float32)
    kept = points_mm[:, 1] > np.interp(points_mm[:, 2], *_JAWLINE_MM)
    # Where two heads touch, each gets the points that are nearer to it.
    for other_mm in map(_centre_mm, others):
        kept &= (sensed_mm - (centre_mm + other_mm) / 2) @ (centre_mm - other_mm) > 0
    return points_mm[kept], facing[rows, columns][kept] ** 2


def _centre_mm(face: Face) -> np.ndarray:
    return face.nose_mm + face.reconstruction.rotation @ CENTRE_MM


def _slopes(depth_mm: np.ndarray) -> np.ndarray:
    """Along each row, the gentler of a pixel's two steps: even the rim of glasses has a gentle one."""
    steps_mm = np.diff(depth_mm, prepend=np.float32(0), append=np.float32(0))
    before, after = steps_mm[:, :-1], steps_mm[:, 1:]
    return np.where(np.abs(before) < np.abs(after), before, after)
