"""The smoothing that users' own scripts apply."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sensors.frame import DepthFrame


@dataclass(frozen=True)
class GaussianSmoothing:
    """Over the measured pixels, and across edges too. Holes stay."""

    sigma_px: float

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        measured = frame.depth > 0
        total, weight = (
            cv2.GaussianBlur(image.astype(np.float32), (0, 0), self.sigma_px)
            for image in (frame.depth, measured)
        )
        return replace(frame, depth=np.rint(measured * total / np.maximum(weight, 1e-6)).astype(np.uint16))


@dataclass(frozen=True)
class MedianSmoothing:
    size_px: int = 5
    """3 or 5, which is all that OpenCV offers for 16 bits."""

    def __call__(self, frame: DepthFrame) -> DepthFrame:
        return replace(frame, depth=cv2.medianBlur(frame.depth, self.size_px))
