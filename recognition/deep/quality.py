"""Whether a fit is a face at all, whether it can be judged, and how much it counts."""

import math
from dataclasses import dataclass

from recognition.face import HeadPose, Status
from recognition.scoring.reach import out_of_reach
from sensors.frame import DepthFrame

# A face must convince both NetN and the fit. Only where NetN is sure may it be as rough as a distant one is.
MIN_FACE_PROBABILITY, SURE_PROBABILITY = 0.99, 0.9995
MAX_FACE_RESIDUAL_MM = 2.5
MIN_FACE_EXPLAINED = 0.4
"""The share of the face that is either matched or hidden by something."""

MAX_YAW_DEG, MAX_PITCH_DEG = 62.0, 42.0
MAX_HIDDEN = 0.26
MIN_MATCHED = 0.55
MAX_RESIDUAL_MM = 1.8


@dataclass(frozen=True)
class Observation:
    probability: float
    """NetN's belief that this is a face."""
    residual_mm: float
    matched: float
    hidden: float

    @property
    def is_face(self) -> bool:
        return (
            self.probability >= MIN_FACE_PROBABILITY
            and self.matched + self.hidden >= MIN_FACE_EXPLAINED
            and (self.residual_mm <= MAX_FACE_RESIDUAL_MM or self.probability >= SURE_PROBABILITY)
        )

    def problem(self, frame: DepthFrame, distance_mm: float, pose: HeadPose) -> Status | None:
        if problem := out_of_reach(frame, distance_mm):
            return problem
        if abs(pose.yaw_deg) > MAX_YAW_DEG or abs(pose.pitch_deg) > MAX_PITCH_DEG:
            return Status.TURNED_AWAY
        if self.hidden > MAX_HIDDEN:
            return Status.OCCLUDED
        if self.matched < MIN_MATCHED or self.residual_mm > MAX_RESIDUAL_MM:
            return Status.LOW_QUALITY
        return None

    def quality(self, pose: HeadPose) -> float:
        """1 for a frontal, uncovered face that the model fits exactly."""
        frontal = max(math.cos(math.radians(pose.yaw_deg)) * math.cos(math.radians(pose.pitch_deg)), 0)
        return frontal * self.matched**2 / (1 + (self.residual_mm / MAX_RESIDUAL_MM) ** 2)
