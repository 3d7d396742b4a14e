"""Measurements and verdicts in plain words."""

from recognition.face import Face, Status
from recognition.tracking.identifier import FaceResult

_WHY = {
    Status.UNKNOWN: "Not enough like anyone who is enrolled.",
    Status.TOO_FAR: "Too little detail from here. Come closer.",
    Status.TOO_CLOSE: "The camera cannot measure this near. Move back.",
    Status.TURNED_AWAY: "Too little of the face shows. Look at the camera.",
    Status.OCCLUDED: "Something hides part of the face. Take off a mask or glasses, or move hair aside.",
    Status.LOW_QUALITY: "Too noisy or incomplete. Hold still, or come closer.",
}


def reason(seen: FaceResult) -> str:
    if seen.status is Status.IDENTIFIED:
        return f"Identified, with a score of {seen.candidates[0].score:.2f}."
    if seen.status is Status.UNKNOWN and not seen.candidates:
        return "Nobody is enrolled yet. Start on the Enroll tab."
    return _WHY[seen.status]


def tone(status: Status) -> str:
    """The name of a theme colour."""
    return {Status.IDENTIFIED: "good", Status.UNKNOWN: "text"}.get(status, "warning")


def placement(face: Face) -> str:
    """The distance over yaw, pitch and roll."""
    pose = face.pose
    angles = (("↔", pose.yaw_deg), ("↕", pose.pitch_deg), ("↻", pose.roll_deg))
    return f"{face.nose_mm[2] / 1000:.2f} m\n" + " ".join(f"{sign}{round(deg):+d}°" for sign, deg in angles)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02d}"
