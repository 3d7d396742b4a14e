"""What a recognizer measures of one face in one frame."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

import numpy as np

from sensors.lens import Intrinsics


class Status(StrEnum):
    """The verdict on a face; all but the first two say why too little of it was seen to decide."""

    IDENTIFIED = "identified"
    UNKNOWN = "unknown"
    TOO_FAR = "too_far"
    TOO_CLOSE = "too_close"
    TURNED_AWAY = "turned_away"
    OCCLUDED = "occluded"
    EXPRESSION = "expression"
    LOW_QUALITY = "low_quality"


STATUS_TEXT = {
    Status.IDENTIFIED: "Identified",
    Status.UNKNOWN: "Unknown",
    Status.TOO_FAR: "Too far away",
    Status.TOO_CLOSE: "Too close",
    Status.TURNED_AWAY: "Turned away",
    Status.OCCLUDED: "Face covered",
    Status.EXPRESSION: "Strong expression",
    Status.LOW_QUALITY: "Depth too poor",
}


class Cover(StrEnum):
    """What hides part of a face, as told by which part it hides."""

    MASK = "mask"
    GLASSES = "glasses"
    OTHER = "other"


@dataclass(frozen=True)
class HeadPose:
    """Degrees from the line of sight: yaw toward image right, pitch upward, roll clockwise."""

    yaw_deg: float
    pitch_deg: float
    roll_deg: float


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """The 3D face, in head axes: x to the person's left, y up, z out of the face, in millimetres.

    A method without a face model gives the measured surface, and empty `shape` and `expression`.
    """

    shape: np.ndarray
    """(S,) coefficients of the 3DMM, in standard deviations."""
    expression: np.ndarray
    """(E,) weights, 0 for neutral."""
    rotation: np.ndarray
    """(3, 3): `vertices_mm @ rotation.T + translation_mm` is the face in camera axes."""
    translation_mm: np.ndarray
    vertices_mm: np.ndarray
    """(V, 3), with the expression."""
    neutral_vertices_mm: np.ndarray
    triangles: np.ndarray
    """(T, 3), counter-clockwise from outside; the same for every face of one method."""


@dataclass(frozen=True, eq=False)
class CurvatureMap:
    """The square around a face in which its landmarks were chosen."""

    mean_per_mm: np.ndarray
    """(N, N) mean curvature, positive on a peak; NaN where there is no surface."""
    gaussian_per_mm2: np.ndarray
    regions: np.ndarray
    """(N, N) int8: 1 on peaks, -1 in pits, 0 elsewhere."""
    landmarks_px: np.ndarray
    """(3, 2): column and row in the square of the two inner eye corners, then the nose tip."""


class Evidence(Protocol):
    """What one or more frames of a face say about who it is, in the form in which their method scores it."""

    @property
    def information(self) -> float:
        """In nats: the score that these frames should get if their person is enrolled."""
        ...

    def same_person_llr(self, other: Any) -> float:
        """The log-likelihood ratio that other evidence of the same method shows this face too."""
        ...


@dataclass(frozen=True, eq=False)
class Face:
    box: tuple[int, int, int, int]
    """x, y, width and height in the frame's pixels."""
    nose_px: tuple[float, float]
    nose_mm: tuple[float, float, float]
    """The nose tip in camera axes."""
    pose: HeadPose
    problem: Status | None
    """Why the face cannot be judged, if it cannot."""
    quality: float
    """0 to 1: the weight of this frame's evidence."""
    embedding: np.ndarray
    """(D,) float32: what the gallery keeps of a view. Only the method's own matcher can read it."""
    evidence: Evidence
    features: np.ndarray
    """(K,) float32 of unit length: NetF's features, or the classical method's whitened surface."""
    normalized_mm: np.ndarray
    """(128, 128) float32: the face from the front, as height toward the viewer; 0 off the face."""
    reconstruction: Reconstruction
    limit: Status = Status.LOW_QUALITY
    """What most keeps this frame from showing more, should that be too little to decide on."""
    cover: Cover | None = None
    hha: np.ndarray | None = None
    """(128, 128, 3) uint8: disparity, height and angle. The deep method's only."""
    curvature: CurvatureMap | None = None
    """This and the next are the classical method's only."""
    patch_mm: np.ndarray | None = None
    """(128, 128) float32: the aligned face that is recognized, in heights like `normalized_mm`."""
    keyframe: "Face | None" = None
    """If only the pose and expression were fitted: the earlier face whose shape, `normalized_mm`, `features`
    and `quality` this one keeps."""


@dataclass(frozen=True, eq=False)
class Detection:
    face: Face
    warm_start: Any = None
    """Whatever else the face's method needs to follow it into the next frame."""


def box_around(points_mm: np.ndarray, intrinsics: Intrinsics) -> tuple[int, int, int, int]:
    """The `box` of a face's points (V, 3) in camera axes."""
    pixels = np.array(intrinsics.project(points_mm))
    corners = np.array([pixels.min(axis=1), np.ceil(pixels.max(axis=1))])
    (left, top), (right, bottom) = (
        corners.clip(0, (intrinsics.width - 1, intrinsics.height - 1)).astype(int).tolist()
    )
    return left, top, right - left + 1, bottom - top + 1
