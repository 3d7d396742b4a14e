"""Which way up the camera is, as told by the faces that it sees."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer
from sensors.frame import ROTATIONS_DEG, DepthFrame
from sensors.geometry.fine_gaps import without_fine_gaps
from sensors.geometry.near_limit import has_near_limit_hole

# Further than people tilt their heads. At 45, a tilted head would tip the whole picture over.
MAX_ROLL_DEG = 60.0
# Trying the other rotations takes three searches, which an empty room should not cost in every frame.
RETRY_S = 0.5
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])


class Mounting:
    """The rotation of one sequence. Others are tried only while it shows no convincing face."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self.rotation_deg = 0
        """The clockwise turn that stood the last frame upright."""
        self._origin, self._last_s, self._tried_s = "", math.inf, -math.inf
        self._confirmed = False

    def upright(self, frame: DepthFrame) -> DepthFrame:
        if frame.rotation_deg is not None:
            self.rotation_deg = frame.rotation_deg
        return frame.turned(self.rotation_deg)

    def analyze(self, frame: DepthFrame) -> tuple[DepthFrame, list[Face]]:
        """The upright frame and the faces in it, for callers that do not track."""
        frame = without_fine_gaps(frame)
        faces = self._recognizer.analyze(upright := self.upright(frame))
        if self.corrects(frame, faces):
            faces = self._recognizer.analyze(upright := self.upright(frame))
        return upright, faces

    def corrects(self, frame: DepthFrame, faces: Sequence[Face], is_video: bool = False) -> bool:
        """Takes the faces of `upright(frame)`. True if the rotation was wrong, and has been changed."""
        # Each image has an origin of its own, and may be a still from another camera.
        if not is_video and (frame.origin != self._origin or frame.timestamp_s <= self._last_s):
            self._confirmed, self._tried_s = False, -math.inf
        self._origin, self._last_s = frame.origin, frame.timestamp_s
        self._confirmed |= any(map(_is_convincing, faces))
        if frame.rotation_deg is not None or (self._confirmed and any(map(_is_upright, faces))):
            return False
        if frame.timestamp_s < self._tried_s + RETRY_S:
            return False
        self._tried_s = frame.timestamp_s
        found = {
            degrees: faces
            if degrees == self.rotation_deg
            else self._recognizer.analyze(frame.turned(degrees))
            for degrees in ROTATIONS_DEG
        }
        best_deg = max(found, key=lambda degrees: _merit(found[degrees]))
        if not _merit(found[best_deg]):
            return False
        # What the near limit leaves of a head can pass for a covered face too.
        has_a_claim = self._confirmed or any(map(_is_upright, faces)) or has_near_limit_hole(frame)
        if best_deg != self.rotation_deg and has_a_claim and not any(map(_is_convincing, found[best_deg])):
            return False
        changed, self.rotation_deg, self._confirmed = best_deg != self.rotation_deg, best_deg, True
        return changed


def as_sensed(face: Face, upright: DepthFrame, rotation_deg: int) -> Face:
    """A face of an upright frame, put back in the source's own pixels and axes. Its pose stays upright."""
    if not rotation_deg:
        return face
    lens, (left, top, width, height), back_deg = upright.intrinsics, face.box, -rotation_deg
    corners = np.array(
        [lens.turned_pixel(*at, back_deg) for at in ((left, top), (left + width - 1, top + height - 1))]
    )
    (left, top), (width, height) = corners.min(axis=0).tolist(), (np.ptp(corners, axis=0) + 1).tolist()
    back, mesh = np.linalg.matrix_power(_QUARTER_TURN, back_deg // 90 % 4), face.reconstruction
    return replace(
        face,
        box=(left, top, width, height),
        nose_px=lens.turned_pixel(*face.nose_px, back_deg),
        nose_mm=tuple((back @ face.nose_mm).tolist()),
        reconstruction=replace(
            mesh, rotation=back @ mesh.rotation, translation_mm=back @ mesh.translation_mm
        ),
    )


def _is_upright(face: Face) -> bool:
    return abs(face.pose.roll_deg) <= MAX_ROLL_DEG


def _is_convincing(face: Face) -> bool:
    """Now and then, a face that is the wrong way up passes for a covered one."""
    return face.problem is None and face.cover is None and _is_upright(face)


def _merit(faces: Sequence[Face]) -> float:
    return max((1 + face.quality for face in faces if face.problem is None and _is_upright(face)), default=0)
