"""Closes the fine gaps of depth that was registered to a larger picture, or has lost scattered pixels."""

from dataclasses import replace

import cv2
import numpy as np

from sensors.frame import DepthFrame, millimetres

# Each pass reaches one pixel further. Two serve a picture up to five times the depth image's size.
_PASSES = 2
# A camera's own frames have fewer, at edges and on hair, and are left as they are. Faces are found in those.
_MAX_GAPS_PER_PIXEL = 0.1
# Odd and prime, so that it meets the measured rows of a registered image too.
_ROW_STRIDE = 7
# Neighbours further apart than this lie on two surfaces, and their mean would lie on neither.
_EDGE_MM = 30.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def without_fine_gaps(frame: DepthFrame) -> DepthFrame:
    """Each takes the mean of its neighbours, or at an edge the nearest. Larger holes stay."""
    rows = millimetres(frame.depth[::_ROW_STRIDE], frame.unit_mm) > 0
    if np.count_nonzero(rows[:, :-1] & ~rows[:, 1:]) <= _MAX_GAPS_PER_PIXEL * np.count_nonzero(rows):
        return frame
    measured = frame.millimetres() > 0
    wanted = cv2.morphologyEx(measured.view(np.uint8), cv2.MORPH_CLOSE, _NEIGHBOURS, iterations=_PASSES) > 0
    depth = frame.depth * measured
    for _ in range(_PASSES):
        # No measurement wraps around to the largest value, and back.
        nearest, furthest = cv2.erode(depth - 1, _NEIGHBOURS) + 1, cv2.dilate(depth, _NEIGHBOURS)
        total, count = (cv2.boxFilter(one, cv2.CV_32F, (3, 3)) for one in (depth, (depth > 0).view(np.uint8)))
        mean = np.rint(total / count.clip(1e-3)).astype(np.uint16)
        neighbour = np.where(furthest - nearest > _EDGE_MM / frame.unit_mm, nearest, mean)
        depth = np.where(depth > 0, depth, neighbour)
    return replace(frame, depth=depth * wanted)
