"""A filter."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sensors.frame import DepthFrame


@dataclass(frozen=True)
class BilateralFilter:
    """OpenCV's, at the widths that PCL's KinectFusion uses. Holes stay, since 0 is far from any depth."""

    sigma_px: float = 4.5
    sigma_mm: float = 30.0

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        depth = frame.depth.astype(np.float32)
        smooth = cv2.bilateralFilter(depth, 0, self.sigma_mm / frame.unit_mm, self.sigma_px)
        return replace(frame, depth=np.rint(smooth * (depth > 0)).astype(np.uint16))
