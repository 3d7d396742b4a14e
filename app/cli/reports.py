"""Results and events, in words and as JSON."""

from collections.abc import Sequence
from typing import Any

from recognition.comparison import Comparison
from recognition.face import Face
from recognition.tracking.identifier import FaceResult, FrameResult
from recognition.tracking.visits import Event, EventKind


def face_record(face: Face) -> dict[str, Any]:
    pose = {"yaw": face.pose.yaw_deg, "pitch": face.pose.pitch_deg, "roll": face.pose.roll_deg}
    return {
        "box": [int(value) for value in face.box],
        "nose": [round(float(value), 1) for value in face.nose_px],
        "distance_mm": round(float(face.nose_mm[2])),
        "pose": {axis: round(float(degrees), 1) for axis, degrees in pose.items()},
    }


def frame_record(result: FrameResult, source: str, index: int, time_s: float) -> dict[str, Any]:
    faces = [
        {
            "track": seen.track,
            **face_record(result.as_sensed(seen.face)),
            "status": seen.status.value,
            "name": seen.name,
            "threshold": _rounded(seen.threshold, 4),
            "candidates": [{"name": one.name, "score": round(one.score, 4)} for one in seen.candidates],
        }
        for seen in result.faces
    ]
    return {
        "source": result.frame.origin or source,
        "frame": index,
        "time_s": round(time_s, 3),
        "ms": round(result.ms, 1),
        "rotate": result.rotation_deg,
        "too_close": result.too_close,
        "faces": faces,
    }


def event_record(event: Event) -> dict[str, Any]:
    time = event.time.isoformat(timespec="milliseconds")
    record: dict[str, Any] = {"event": event.kind.value, "time": time, "time_s": round(event.time_s, 3)}
    record["source"] = event.source
    if event.kind is EventKind.CAMERA:
        return record | {"state": event.state, "message": event.message}
    record |= {"visit": event.visit, "name": event.name, "score": _rounded(event.score, 4)}
    return record | ({} if event.seconds is None else {"seconds": round(event.seconds, 3)})


def comparison_record(outcome: Comparison) -> dict[str, Any]:
    figures = {"score": _rounded(outcome.score, 4), "threshold": _rounded(outcome.threshold, 4)}
    return figures | {"same": outcome.same, "status": outcome.status}


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(value, digits)


def describe_comparison(outcome: Comparison, sources: Sequence[str]) -> str:
    text = outcome.label.capitalize()
    if outcome.lacking is not None:
        text = f"Cannot tell: {outcome.label} in {sources[outcome.lacking]}"
    if outcome.score is None:
        return text
    return f"{text} (score {outcome.score:.2f}, threshold {outcome.threshold:.2f})"


def describe_faces(result: FrameResult) -> str:
    parts = [*map(_describe_face, result.faces)]
    if result.too_close:
        near_mm = result.frame.limits.near_mm
        parts.append("too close, move back" + (f" beyond {near_mm / 1000:.2f} m" if near_mm else ""))
    return "; ".join(parts) or "no face"


def _describe_face(seen: FaceResult) -> str:
    text = f"{seen.label} at {seen.face.nose_mm[2] / 1000:.2f} m"
    if not seen.candidates:
        return text
    scores = ", ".join(f"{one.name} {one.score:.2f}" for one in seen.candidates)
    return f"{text} ({scores}, threshold {seen.threshold:.2f})"
