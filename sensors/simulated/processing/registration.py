"""Depth that has been moved onto the pixels of a colour camera."""

from dataclasses import dataclass, replace

import numba
import numpy as np

from sensors.frame import DepthFrame
from sensors.lens import Intrinsics


@dataclass(frozen=True)
class Registration:
    scale: float
    """The colour camera's focal length over the depth camera's."""
    baseline_mm: float = 15.0
    """How far the colour camera lies to the right."""
    filled: bool = False
    """Whether a pixel covers its whole area, as in librealsense. In ROS it is a point, which leaves gaps."""

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        lens, scale = frame.intrinsics, self.scale
        size = round(lens.width * scale), round(lens.height * scale)
        cx, cy = ((place + 0.5) * scale - 0.5 for place in (lens.cx, lens.cy))
        colour = Intrinsics(*size, lens.fx * scale, lens.fy * scale, cx, cy)
        depth = np.zeros(size[::-1], np.uint16)
        _splat(frame.depth, depth, scale, lens.fx * self.baseline_mm / frame.unit_mm, self.filled / 2)
        return replace(frame, depth=depth, intrinsics=colour)


@numba.njit(cache=True, nogil=True)
def _splat(source: np.ndarray, target: np.ndarray, scale: float, parallax: float, half_px: float) -> None:
    """The nearest wins. `parallax` is the shift in source pixels at a depth of one unit."""
    height, width = target.shape
    for (row, column), z in np.ndenumerate(source):
        if z:
            u, v = column + 0.5 - parallax / z, row + 0.5
            left, right = int(np.floor((u - half_px) * scale)), int(np.floor((u + half_px) * scale))
            for y in range(int((v - half_px) * scale), min(int((v + half_px) * scale) + 1, height)):
                for x in range(max(left, 0), min(right + 1, width)):
                    if not 0 < target[y, x] < z:
                        target[y, x] = z
