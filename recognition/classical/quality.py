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

CONDITIONS = 7
# From the forehead to the base of the nose. A beard or an open mouth does not keep a face from being judged.
_UPPER_FACE = Grid(64, 48, 60, 68, -10)

_MAX_YAW_DEG = 40.0
_MAX_PITCH_DEG = 48.0
_MAX_COVERED = 0.15
_MIN_KNOWN = 0.8
_MIN_INFORMATION = 0.5
"""In nats. A frame that would show less, even in a long run, is not worth pooling."""
_COVERED_SHARE = 0.05
_TURNED_DEG = 30.0
_NEAR_ENOUGH_MM = 550.0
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
    lost_detail: float
    """Stereo matching and filters smooth a face, which hides their noise from the last two."""
    known: float
    """The share of the upper face that was measured, on one side or the other."""
    covered: float
    clipped: bool
    """Whether the nose tip is missing and nearer than all that was measured, as inside a near limit."""

    @classmethod
    def of(cls, frame: DepthFrame, found: Located, lost_detail: float) -> "QualityMeasures":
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
            lost_detail,
            known,
            covered,
            not image.measured[MIDDLE, MIDDLE]
            and bool(nose_mm[2] < frame.depth[frame.depth > 0].min() * frame.unit_mm),
        )

    @property
    def conditions(self) -> np.ndarray:
        """(CONDITIONS,): each is 0 for a perfect frame, and lowers a face's similarity to its own HMM."""
        of_camera = self.error_mm, self.asymmetry_mm, self.pixel_mm**2, self.lost_detail
        return np.array([*of_camera, 1 - self.known, self.covered, math.radians(self._turn_deg) ** 2])

    def limit(self) -> Status:
        if self.covered > _COVERED_SHARE:
            return Status.OCCLUDED
        if self._turn_deg > _TURNED_DEG:
            return Status.TURNED_AWAY
        return Status.TOO_FAR if self.distance_mm > _NEAR_ENOUGH_MM else Status.LOW_QUALITY

    def problem(self, information: float = math.inf) -> Status | None:
        if self.clipped:
            return Status.TOO_CLOSE
        if abs(self.pose.yaw_deg) > _MAX_YAW_DEG or abs(self.pose.pitch_deg) > _MAX_PITCH_DEG:
            return Status.TURNED_AWAY
        if self.covered > _MAX_COVERED:
            return Status.OCCLUDED
        if self.known < _MIN_KNOWN:
            return Status.LOW_QUALITY
        return self.limit() if information < _MIN_INFORMATION else None

    @property
    def _turn_deg(self) -> float:
        return math.hypot(self.pose.yaw_deg, self.pose.pitch_deg)
