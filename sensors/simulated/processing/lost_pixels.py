"""Pixels that a confidence threshold or a sparse export has dropped."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from sensors.frame import DepthFrame


@dataclass(frozen=True)
class LostPixels:
    share: float
    clump_px: float = 0.0
    """One sigma of the clumps in which they go. At 0 each pixel goes on its own."""

    def __call__(self, frame: DepthFrame, rng: np.random.Generator) -> DepthFrame:
        luck: np.ndarray = rng.random(frame.depth.shape, np.float32)
        if self.clump_px:
            luck = cv2.GaussianBlur(luck, (0, 0), self.clump_px)
        return replace(frame, depth=frame.depth * (luck >= np.quantile(luck, self.share)))
