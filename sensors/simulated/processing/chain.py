"""The steps that a frame takes between the camera and a file."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sensors.frame import DepthFrame
from sensors.simulated.processing.lost_pixels import LostPixels
from sensors.simulated.processing.realsense_filters import TemporalFilter
from sensors.simulated.processing.registration import Registration

Filter = Callable[[DepthFrame], DepthFrame]


@dataclass(frozen=True)
class Processing:
    """The steps in their order. Decimation and registration give the frame other intrinsics."""

    filters: tuple[Filter, ...] = ()
    lost_pixels: LostPixels | None = None
    registration: Registration | None = None
    temporal: TemporalFilter | None = None
    """It acts on video alone."""

    @property
    def viewpoint_mm(self) -> np.ndarray:
        """The origin of the processed frame, in the axes of the scene."""
        return np.array([self.registration.baseline_mm if self.registration else 0.0, 0, 0])

    def of_still(self, frame: DepthFrame, rng: np.random.Generator) -> DepthFrame:
        for step in self.filters:
            frame = step(frame)
        if self.lost_pixels:
            frame = self.lost_pixels(frame, rng)
        return self.registration(frame) if self.registration else frame
