"""Whether an aligned surface is a face, whether it is fit to be recognized, and its quality."""

import math
from dataclasses import dataclass

import numpy as np

from recognition.classical.alignment.trimmed_icp import Alignment
from recognition.classical.features.patch import STORED_GRID
from recognition.classical.features.surface import Surface
from recognition.classical.geometry.grid import FRONT, Grid
from recognition.face import HeadPose, Status

# Sockets are sought in a strip from brow to cheek, as a dip below the chord between points this far apart.
_SOCKET_STRIP, _CHORD_ROWS = Grid(28, 27, 28, 59, 5), 18
_SOCKET_COLUMNS = 7


@dataclass(frozen=True)
class QualitySettings:
    min_socket_mm: float = 1.2
    """Paper with a nose folded into it passes the PCA classifier, but has no eye sockets."""
    base_shape_rms: float = 0.55
    """It also needs larger shape coefficients than a face. This limit grows with the sockets."""
    shape_rms_per_socket_mm: float = 0.07
    max_shape_plus_error: float = 1.9
    """An unusual face has large coefficients and a noisy one a large error; only non-faces have both."""
    max_yaw_deg: float = 40.0
    max_pitch_deg: float = 48.0
    max_covered: float = 0.15
    min_known: float = 0.8
    max_error_mm: float = 1.0


@dataclass(frozen=True)
class QualityMeasures:
    error_mm: float
    """The residual of trimmed ICP."""
    shape_rms: float
    """The root mean square of its shape coefficients, in sigmas."""
    socket_mm: float
    known: float
    """The share of the patch that was measured, on one side of the face or the other."""
    covered: float

    @classmethod
    def of(cls, fit: Alignment, surface: Surface, embedding: np.ndarray) -> "QualityMeasures":
        stored = embedding.reshape(STORED_GRID.rows, -1)
        strip = STORED_GRID.resampled(stored, _SOCKET_STRIP)[:, :_SOCKET_COLUMNS]
        dips = (strip[:-_CHORD_ROWS] + strip[_CHORD_ROWS:]) / 2 - strip[_CHORD_ROWS // 2 : -_CHORD_ROWS // 2]
        known, covered = (
            float(FRONT.resampled(mask.astype(np.float32), STORED_GRID).mean())
            for mask in (surface.seen | surface.seen[:, ::-1], surface.covered)
        )
        return cls(
            fit.error_mm,
            float(np.sqrt(np.mean(fit.shape_coefficients**2))),
            float(dips.max()),
            known,
            covered,
        )

    def is_face(self, settings: QualitySettings) -> bool:
        allowed = min(
            settings.base_shape_rms + settings.shape_rms_per_socket_mm * self.socket_mm,
            settings.max_shape_plus_error - self.error_mm,
        )
        return self.socket_mm >= settings.min_socket_mm and self.shape_rms <= allowed

    def problem(self, pose: HeadPose, settings: QualitySettings) -> Status | None:
        if abs(pose.yaw_deg) > settings.max_yaw_deg or abs(pose.pitch_deg) > settings.max_pitch_deg:
            return Status.TURNED_AWAY
        if self.covered > settings.max_covered:
            return Status.OCCLUDED
        if self.known < settings.min_known or self.error_mm > settings.max_error_mm:
            return Status.LOW_QUALITY
        return None

    def quality(self, pose: HeadPose, settings: QualitySettings) -> float:
        """1 for a frontal face without holes or noise."""
        frontal = max(math.cos(math.radians(pose.yaw_deg)) * math.cos(math.radians(pose.pitch_deg)), 0)
        return frontal * self.known**2 / (1 + (self.error_mm / settings.max_error_mm) ** 2)
