"""Dropping the pixels at steps in depth, where every camera errs most."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sensors.frame import DepthFrame


@dataclass(frozen=True)
class EdgeTrimming:
    """It also widens every hole."""

    max_slope: float
    radius_px: int

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        edge = too_steep(frame.depth, frame.intrinsics.fx, self.max_slope, self.radius_px)
        return replace(frame, depth=frame.depth * ~edge)


def too_steep(depth: np.ndarray, focal_px: float, max_slope: float, radius_px: int = 1) -> np.ndarray:
    """The pixels around which the depth spans more than this tangent allows."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
    return cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, disc) > depth * (2 * radius_px * max_slope / focal_px)
