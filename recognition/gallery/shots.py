"""The frames of one face that may become its views."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from recognition.face import Face
from recognition.gallery.view import View
from recognition.recognizer import Recognizer
from sensors.frame import DepthFrame
from sensors.opening import RECORDING_SUFFIXES

POSE_BIN_DEG = 12


@dataclass(frozen=True, eq=False)
class Shot:
    """A view with what was measured in it, and where it came from."""

    view: View
    face: Face
    origin: str

    @classmethod
    def of(cls, frame: DepthFrame, face: Face, recognizer: Recognizer, number: int = 0) -> "Shot":
        """`number` counts the frames given, from 0."""
        origin = frame.origin or f"frame {number}"
        if Path(origin).suffix.lower() in RECORDING_SUFFIXES:
            origin += f" at {frame.timestamp_s:.1f} s"
        return cls(View.of(frame, face, recognizer.version), face, origin)


def keep_best(kept: list[Shot], new: Shot, limit: int) -> None:
    """Add a shot. Past the limit, drop the worst one of the pose and look that has the most."""
    kept.append(new)
    if len(kept) > limit:
        faces = [shot.face for shot in kept]
        bins = [
            (round(f.pose.yaw_deg / POSE_BIN_DEG), round(f.pose.pitch_deg / POSE_BIN_DEG), f.cover)
            for f in faces
        ]
        crowd = Counter(bins)
        del kept[max(range(len(kept)), key=lambda index: (crowd[bins[index]], -faces[index].quality))]
