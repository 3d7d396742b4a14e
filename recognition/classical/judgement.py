"""Whether an aligned surface is a face at all, whether it can be judged, and how much it counts."""

import math
from dataclasses import dataclass

import numpy as np

from recognition.classical.patch import STORED_GRID
from recognition.classical.reference import FRONT, Grid
from recognition.classical.surface import Surface
from recognition.classical.trimmed_icp import Alignment
from recognition.face import HeadPose, Status

# Paper with a nose folded into it passes the PCA classifier. It bends the reference further than a face
# does and has no eye sockets, so the deeper the sockets, the more bending is allowed.
MIN_SOCKET_MM = 1.2
FLAT_BEND, BEND_PER_SOCKET_MM = 0.55, 0.07
# An unusual face may need much bending, and a noisy one may leave much error, but only other things do both.
MAX_BEND_AND_ERROR = 1.9
# Sockets are sought in a strip from brow to cheek, as a dip below the chord between points this far apart.
_SOCKET_STRIP, _CHORD_ROWS = Grid(28, 27, 28, 59, 5), 18
_SOCKET_COLUMNS = 7

MAX_YAW_DEG, MAX_PITCH_DEG = 40.0, 48.0
MAX_COVERED = 0.15
MIN_KNOWN = 0.8
MAX_ERROR_MM = 1.0


@dataclass(frozen=True)
class Observation:
    error_mm: float
    """What trimmed ICP left."""
    bend: float
    """How far the reference had to bend: the root mean square over its modes, in sigmas."""
    socket_mm: float
    known: float
    """The share of the patch that was measured, on one side of the face or the other."""
    covered: float

    @classmethod
    def of(cls, fit: Alignment, surface: Surface, embedding: np.ndarray) -> "Observation":
        strip = STORED_GRID.resampled(embedding.reshape(STORED_GRID.rows, -1), _SOCKET_STRIP)[
            :, :_SOCKET_COLUMNS
        ]
        dips = (strip[:-_CHORD_ROWS] + strip[_CHORD_ROWS:]) / 2 - strip[_CHORD_ROWS // 2 : -_CHORD_ROWS // 2]
        known, covered = (
            float(FRONT.resampled(mask.astype(np.float32), STORED_GRID).mean())
            for mask in (surface.seen | surface.seen[:, ::-1], surface.covered)
        )
        return cls(fit.error_mm, float(np.sqrt(np.mean(fit.bend**2))), float(dips.max()), known, covered)

    @property
    def is_face(self) -> bool:
        allowed = min(FLAT_BEND + BEND_PER_SOCKET_MM * self.socket_mm, MAX_BEND_AND_ERROR - self.error_mm)
        return self.socket_mm >= MIN_SOCKET_MM and self.bend <= allowed

    def problem(self, pose: HeadPose) -> Status | None:
        if abs(pose.yaw_deg) > MAX_YAW_DEG or abs(pose.pitch_deg) > MAX_PITCH_DEG:
            return Status.TURNED_AWAY
        if self.covered > MAX_COVERED:
            return Status.OCCLUDED
        if self.known < MIN_KNOWN or self.error_mm > MAX_ERROR_MM:
            return Status.LOW_QUALITY
        return None

    def quality(self, pose: HeadPose) -> float:
        """1 for a frontal face without holes or noise."""
        frontal = max(math.cos(math.radians(pose.yaw_deg)) * math.cos(math.radians(pose.pitch_deg)), 0)
        return frontal * self.known**2 / (1 + (self.error_mm / MAX_ERROR_MM) ** 2)
