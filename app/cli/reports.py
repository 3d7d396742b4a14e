"""A frame's result in words and as JSON."""

from typing import Any

from recognition.face import Face
from recognition.tracking.identifier import FaceResult, FrameResult


def face_record(face: Face) -> dict[str, Any]:
    pose = {"yaw": face.pose.yaw_deg, "pitch": face.pose.pitch_deg, "roll": face.pose.roll_deg}
    return {
        "box": [int(value) for value in face.box],
        "nose": [round(float(value), 1) for value in face.nose_px],
        "distance_mm": round(float(face.nose_mm[2])),
        "pose": {axis: round(float(degrees), 1) for axis, degrees in pose.items()},
    }


def frame_record(result: FrameResult, source: str, index: int) -> dict[str, Any]:
    faces = [
        {
            "track": seen.track,
            **face_record(seen.face),
            "status": seen.status.value,
            "name": seen.name,
            "candidates": [{"name": one.name, "score": round(one.score, 4)} for one in seen.candidates],
        }
        for seen in result.faces
    ]
    return {
        "source": result.frame.origin or source,
        "frame": index,
        "ms": round(result.ms, 1),
        "faces": faces,
    }


def describe_faces(result: FrameResult) -> str:
    return "; ".join(map(_describe_face, result.faces)) or "no face"


def _describe_face(seen: FaceResult) -> str:
    text = f"{seen.label} at {seen.face.nose_mm[2] / 1000:.2f} m"
    if not seen.candidates:
        return text
    scores = ", ".join(f"{one.name} {one.score:.2f}" for one in seen.candidates)
    return f"{text} ({scores}, threshold {seen.threshold:.2f})"
