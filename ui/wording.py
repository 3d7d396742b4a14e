"""Measurements and verdicts in plain words."""

from recognition.face import Cover, Face, HeadPose, Status
from recognition.fusion.fused_head import FusedHead
from recognition.tracking.identifier import SURENESS_RATES, FaceResult

SIMULATED = "Simulated camera and people"
METHOD_NAMES = {"deep": "Neural networks", "hmm": "Classical"}
_SURENESS = ("Not sure", "Fairly sure", "Sure", "Very sure")
_LOOKS = {None: "Bare face", Cover.GLASSES: "Glasses", Cover.MASK: "Mask", Cover.OTHER: "Partly covered"}
_AHEAD_DEG = 9
_WHY = {
    Status.UNKNOWN: "Not enough like anyone who is enrolled.",
    Status.TOO_FAR: "Too little detail from here. Come closer.",
    Status.TOO_CLOSE: "The camera cannot measure this near. Move back.",
    Status.TURNED_AWAY: "Too little of the face shows. Look at the camera.",
    Status.OCCLUDED: "Something hides part of the face. Take off a mask or glasses, or move hair aside.",
    Status.EXPRESSION: "The expression hides the shape of the face. Relax it, and close your mouth.",
    Status.LOW_QUALITY: "Too noisy or incomplete. Hold still, or come closer.",
}


def reason(seen: FaceResult, numbers: bool = False) -> str:
    if seen.status is Status.IDENTIFIED:
        score = f", with a score of {seen.candidates[0].score:.2f}" if numbers else ""
        return f"{sureness(seen)}{score}\n{odds(seen)}"
    if seen.status is Status.UNKNOWN and not seen.candidates:
        return "Nobody is enrolled yet."
    return _WHY[seen.status]


def sureness(seen: FaceResult) -> str:
    """A meter and a word or two, for a named face."""
    level = len(SURENESS_RATES) - SURENESS_RATES.index(seen.passed_rate) if seen.passed_rate else 0
    if _has_rival(seen):
        level = 0
    return " ".join(("●" * (level + 1)).ljust(len(_SURENESS), "○")) + f"  {_SURENESS[level]}"


def odds(seen: FaceResult) -> str:
    if _has_rival(seen):
        return "Someone else who is enrolled matches too."
    if seen.passed_rate is None:
        return "A stranger could match this well."
    return f"Fewer than 1 in {round(1 / seen.passed_rate):,} strangers should match this well."


def _has_rival(seen: FaceResult) -> bool:
    """The odds against strangers say nothing of a second name that passes, such as a twin's."""
    return seen.threshold is not None and any(one.score >= seen.threshold for one in seen.candidates[1:])


def head(face: Face, fused: FusedHead | None) -> str:
    """What the 3D view shows."""
    if not face.reconstruction.shape.size:
        return "The face as it was measured"
    if fused is None:
        return "Blue is a guess. The model alone."
    return "Blue is a guess. Turn to fill it in." if fused.frames else "Too little seen. An average head."


def tone(status: Status) -> str:
    """The name of a theme colour."""
    return {Status.IDENTIFIED: "good", Status.UNKNOWN: "text"}.get(status, "warning")


def placement(face: Face, numbers: bool) -> str:
    pose, distance = face.pose, f"{face.nose_mm[2] / 1000:.2f} m"
    angles = (("yaw", pose.yaw_deg), ("pitch", pose.pitch_deg), ("roll", pose.roll_deg))
    return (
        f"{distance}\n" + " ".join(f"{axis} {round(deg):+d}°" for axis, deg in angles)
        if numbers
        else distance
    )


def direction(pose: HeadPose) -> str:
    """Where someone looks, in a word."""
    if max(abs(pose.yaw_deg), abs(pose.pitch_deg)) < _AHEAD_DEG:
        return "Ahead"
    if abs(pose.yaw_deg) > abs(pose.pitch_deg):
        return "Left" if pose.yaw_deg > 0 else "Right"
    return "Up" if pose.pitch_deg > 0 else "Down"


def look(face: Face | None) -> str:
    return _LOOKS[face.cover] if face else "Unusable"


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}:{rest:02d}"
