"""A followed face without the jitter of single fits, for display only."""

from dataclasses import astuple, replace

import numpy as np

from recognition.face import Face, HeadPose
from recognition.tracking.identifier import FaceResult

# A change of this size is followed halfway in one frame, a much larger one at once, and a smaller one slowly.
POSE_JITTER_DEG, EXPRESSION_JITTER = 2.0, 0.2
MIN_GAIN = 0.08
# The shape is the mean of about this many frames. Showing a new one is costly, so that is done now and then.
SHAPE_FRAMES, SHAPE_EVERY_FRAMES = 60, 6


class SteadyFace:
    def __init__(self) -> None:
        self._track: int | None = None
        self._frames = 0
        self._shape = np.empty(0)

    def update(self, seen: FaceResult) -> Face:
        face, fit = seen.face, seen.face.reconstruction
        angles_deg = np.array(astuple(face.pose))
        if seen.track != self._track or fit.shape.size != self._shape.size:
            self._track, self._frames, self._weight = seen.track, 0, 0.0
            self._shape, self._expression, self._angles_deg = fit.shape, fit.expression, angles_deg
        weight = face.quality + 1e-3
        self._weight = self._weight * (1 - 1 / SHAPE_FRAMES) + weight
        self._shape = self._shape + (fit.shape - self._shape) * (weight / self._weight)
        if self._frames < SHAPE_EVERY_FRAMES or self._frames % SHAPE_EVERY_FRAMES == 0:
            self._shown_shape = self._shape
        self._frames += 1
        self._angles_deg = _followed(self._angles_deg, angles_deg, POSE_JITTER_DEG)
        self._expression = _followed(self._expression, fit.expression, EXPRESSION_JITTER)
        steady = replace(fit, shape=self._shown_shape, expression=self._expression)
        return replace(face, pose=HeadPose(*self._angles_deg.tolist()), reconstruction=steady)


def _followed(shown: np.ndarray, measured: np.ndarray, jitter: float) -> np.ndarray:
    change = measured - shown
    return shown + change * np.maximum(change**2 / (change**2 + jitter**2), MIN_GAIN)
