"""What is measured of a frame's conditions, and when a face cannot be judged at all."""

import math
from dataclasses import dataclass

import numpy as np

from recognition.classical.features.located import Located
from recognition.classical.geometry.grid import FRONT, Grid
from recognition.classical.geometry.range_image import MIDDLE
from recognition.face import HeadPose, Status
from sensors.frame import DepthFrame
from sensors.geometry.pose import head_angles_deg

CONDITIONS = 6
# From the forehead to the base of the nose. A beard or an open mouth does not keep a face from being judged.
_UPPER_FACE = Grid(64, 48, 60, 68, -10)


@dataclass(frozen=True)
class QualitySettings:
    max_yaw_deg: float = 40.0
    max_pitch_deg: float = 48.0
    max_covered: float = 0.15
    min_known: float = 0.8
    min_information: float = 0.5
    """In nats. A frame that would show less, even in a long run, is not worth pooling."""
    covered_share: float = 0.05
    turned_deg: float = 30.0
    near_enough_mm: float = 550.0
    """From further away, coming closer shows more on any camera."""


@dataclass(frozen=True)
class QualityMeasures:
    pose: HeadPose
    distance_mm: float
    pixel_mm: float
    error_mm: float
    """The residual of trimmed ICP."""
    asymmetry_mm: float
    """In the upper face's detail. Faces are nearly symmetric there, and a camera's noise is not."""
    known: float
    """The share of the upper face that was measured, on one side or the other."""
    covered: float
    clipped: bool
    """Whether the nose tip is missing and nearer than all that was measured, as inside a near limit."""

    @classmethod
    def of(cls, frame: DepthFrame, found: Located) -> "QualityMeasures":
        surface, image = found.surface, found.coarse.image
        rotation, nose_mm = found.in_camera
        known, covered = (
            float(FRONT.resampled(mask.astype(np.float32), _UPPER_FACE).mean())
            for mask in (surface.seen | surface.seen[:, ::-1], surface.covered)
        )
        detail_mm = FRONT.resampled(found.detail_mm, _UPPER_FACE)
        return cls(
            HeadPose(*head_angles_deg(nose_mm, rotation)),
            float(nose_mm[2]),
            float(nose_mm[2] / frame.intrinsics.fx),
            found.fine.error_mm,
            float(np.abs(detail_mm - detail_mm[:, ::-1]).mean()),
            known,
            covered,
            not image.measured[MIDDLE, MIDDLE]
            and bool(nose_mm[2] < frame.depth[frame.depth > 0].min() * frame.unit_mm),
        )

    @property
    def conditions(self) -> np.ndarray:
        """(CONDITIONS,): each is 0 for a perfect frame, and lowers a face's similarity to its own HMM."""
        turn = math.radians(self._turn_deg)
        return np.array(
            [self.error_mm, self.asymmetry_mm, self.pixel_mm**2, 1 - self.known, self.covered, turn**2]
        )

    def limit(self, settings: QualitySettings) -> Status:
        if self.covered > settings.covered_share:
            return Status.OCCLUDED
        if self._turn_deg > settings.turned_deg:
            return Status.TURNED_AWAY
        return Status.TOO_FAR if self.distance_mm > settings.near_enough_mm else Status.LOW_QUALITY

    def problem(self, settings: QualitySettings, information: float = math.inf) -> Status | None:
        if self.clipped:
            return Status.TOO_CLOSE
        if abs(self.pose.yaw_deg) > settings.max_yaw_deg or abs(self.pose.pitch_deg) > settings.max_pitch_deg:
            return Status.TURNED_AWAY
        if self.covered > settings.max_covered:
            return Status.OCCLUDED
        if self.known < settings.min_known:
            return Status.LOW_QUALITY
        return self.limit(settings) if information < settings.min_information else None

    @property
    def _turn_deg(self) -> float:
        return math.hypot(self.pose.yaw_deg, self.pose.pitch_deg)
