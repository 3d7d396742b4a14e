"""Leading a person in front of a live camera through five poses, then checking that they are recognized."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from statistics import median

import numpy as np

from recognition.enrollment.views import Enrollment, Shot, enrollment_of
from recognition.face import Cover, Face, HeadPose, Status
from recognition.gallery.gallery import Gallery
from recognition.gallery.names import clean_name
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer, checked_stranger_rate
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.identifier import FaceResult, FrameResult
from sensors.frame import DepthFrame

CENTRE_DEG = 12
# Turns count from the person's own centre pose, since few cameras stand at eye height.
TURN_DEG, NOD_DEG = 15, 10
FRAMES_PER_STEP = 5
VIEWS_PER_STEP = 2
# One frame shows about this share of what the views of all steps show together.
FRAME_SHARE = 0.6
# Faster than this, a time-of-flight camera's exposures no longer line up.
MAX_SPEED_MM_S, MAX_TURN_DEG_S = 400, 150
# Single frames are too noisy to decide who someone is, so each verdict pools this many.
VERDICT_FRAMES = 6
# A person fails only after this many verdicts in a row, which gives them time to follow the hint.
MAX_FAILED_VERDICTS = 6
# Of several people, the one is meant whose `setback_mm` is less than the others' by this much.
LEAD_MM = 120


class Step(StrEnum):
    """Left and right are the person's own."""

    CENTRE = "centre"
    LEFT = "left"
    RIGHT = "right"
    UP = "up"
    DOWN = "down"


class Stage(StrEnum):
    COLLECTING = "collecting"
    CHECKING = "checking"
    DONE = "done"
    FAILED = "failed"


class Hint(StrEnum):
    """What keeps a frame from counting, worded for the person in front of the camera."""

    NO_FACE = "Step in front of the camera"
    ONE_PERSON = "One of you, step to the front and the middle"
    CLOSER = "Come closer"
    FURTHER = "Move back"
    TURN_LESS = "Turn a little less"
    COVERED = "Your face is covered"
    MASK_OFF = "Take off your mask first; you can add that look afterwards"
    GLASSES_OFF = "Take off your glasses first; you can add that look afterwards"
    RELAX = "Relax your face"
    HOLD_STILL = "Hold still"
    LOOK_BACK = "Look at the camera again for a moment"


PROMPTS = {
    Step.CENTRE: "Look straight at the camera",
    Step.LEFT: "Turn your head a little to your left",
    Step.RIGHT: "Turn your head a little to your right",
    Step.UP: "Tilt your head a little up",
    Step.DOWN: "Tilt your head a little down",
}
LAST_CHECK = "Look at the camera for a last check"
_LEVEL_STEPS = (Step.CENTRE, Step.LEFT, Step.RIGHT)
_PROBLEM_HINTS = {
    Status.TOO_FAR: Hint.CLOSER,
    Status.TOO_CLOSE: Hint.FURTHER,
    Status.TURNED_AWAY: Hint.TURN_LESS,
    Status.OCCLUDED: Hint.COVERED,
    Status.EXPRESSION: Hint.RELAX,
    Status.LOW_QUALITY: Hint.HOLD_STILL,
}
_COVER_HINTS = {Cover.MASK: Hint.MASK_OFF, Cover.GLASSES: Hint.GLASSES_OFF}
_PERSON_CHANGED = "The person changed, so nothing was stored. Start again with one person in view."


@dataclass(frozen=True, eq=False)
class Guidance:
    stage: Stage
    prompt: str
    """What to do now; once finished, what happened and, after a failure, what to change."""
    step: Step | None
    """The pose that is asked for, while collecting."""
    hint: Hint | None
    steps: dict[Step, float]
    """How complete each pose is, from 0 to 1. After the centre they count in any order."""
    enrollment: Enrollment | None
    """Set once the stage is DONE, for the caller to save."""

    @property
    def progress(self) -> float:
        return (sum(self.steps.values()) + (self.stage is Stage.DONE)) / (len(Step) + 1)

    @property
    def finished(self) -> bool:
        return self.stage in (Stage.DONE, Stage.FAILED)


class GuidedEnrollment:
    """Feed it an Identifier's results. It never writes to the gallery, so to cancel is to drop it."""

    def __init__(
        self,
        recognizer: Recognizer,
        gallery: Gallery,
        name: str,
        stranger_rate: float = DEFAULT_STRANGER_RATE,
    ) -> None:
        self.name = clean_name(name)
        self._recognizer, self._gallery = recognizer, gallery
        self._stranger_rate = checked_stranger_rate(stranger_rate)
        self._adds_a_look = gallery.stored_name(self.name) is not None
        self._best: dict[Step, list[Shot]] = {step: [] for step in Step}
        self._counts: Counter[Step] = Counter()
        self.track: int | None = None
        """That of the person who is being enrolled."""
        self._bystanders: set[int] = set()
        self._last: tuple[float, FaceResult] | None = None
        self._trusted_run: tuple[int, int] | None = None
        self._fresh: list[Face] = []
        self._failed_verdicts = 0
        self._level_pitches_deg: list[float] = []
        self.guidance = self._guide(None)

    def update(self, result: FrameResult) -> Guidance:
        if not self.guidance.finished and not result.repeated:
            self.guidance = self._take(result)
        return self.guidance

    def _take(self, result: FrameResult) -> Guidance:
        faces = self._contenders(result)
        if len(faces) > 1:
            return self._guide(Hint.ONE_PERSON)
        if result.too_close and (not faces or faces[0] is result.faces[0]):
            return self._guide(Hint.FURTHER)
        if not faces:
            return self._guide(Hint.NO_FACE)
        (seen,) = faces
        self.track = seen.track
        if self._kept():
            self._bystanders |= {other.track for other in result.faces if other is not seen}
        self._follow_run(seen)
        moving = self._is_moving(result.frame.timestamp_s, seen)
        if hint := self._objection(seen.face):
            return self._guide(hint)
        if moving or not seen.pooled_frames:
            return self._guide(Hint.HOLD_STILL)
        if self._next_step() is None or (self._kept() and self._trusted_run is None):
            return self._verify(seen)
        if seen.pooled_frames < self._recognizer.tracking.steady_frames:
            return self._guide(Hint.HOLD_STILL)
        self._trusted_run = (seen.track, seen.pooled_frames)
        self._collect(result.frame, seen.face)
        return self._guide(None)

    def _contenders(self, result: FrameResult) -> list[FaceResult]:
        """Who may be meant. Once a view is kept it is that track, and never one that was seen beside it."""
        faces = [seen for seen in result.faces if seen.track not in self._bystanders]
        if self._kept() and (same := [seen for seen in faces if seen.track == self.track]):
            return same
        back_mm = {seen: setback_mm(seen.face) for seen in faces}
        return [seen for seen in faces if back_mm[seen] < min(back_mm.values()) + LEAD_MM]

    def _shortfall(self, face: Face) -> Status | None:
        enough = self._recognizer.sufficiency
        least = FRAME_SHARE * enough.min_enrolled
        wanted = enough.wanted_enrolled if face.limit is Status.TOO_FAR else least
        return face.limit if face.evidence.information < wanted else None

    def _objection(self, face: Face) -> Hint | None:
        """A person's first look must be bare, since every later one is held against it."""
        problem = face.problem or self._shortfall(face)
        # From afar, noise can pass for a cover.
        cover = None if problem is Status.TOO_FAR else face.cover
        if cover in _COVER_HINTS and face.problem in (None, Status.OCCLUDED):
            if not self._adds_a_look:
                return _COVER_HINTS[cover]
            if face.problem is None:
                return None
        return _PROBLEM_HINTS[problem] if problem else None

    def _follow_run(self, seen: FaceResult) -> None:
        """The person is trusted to be the same for as long as their track's template is not restarted."""
        if self._trusted_run is None or not seen.pooled_frames:
            return
        track, frames = self._trusted_run
        unbroken = seen.track == track and seen.pooled_frames > frames
        self._trusted_run = (track, seen.pooled_frames) if unbroken else None

    def _is_moving(self, time_s: float, seen: FaceResult) -> bool:
        last, self._last = self._last, (time_s, seen)
        if last is None or last[1].track != seen.track or time_s <= last[0]:
            return False
        now, before, elapsed_s = seen.face, last[1].face, time_s - last[0]
        turn_deg = math.hypot(
            now.pose.yaw_deg - before.pose.yaw_deg, now.pose.pitch_deg - before.pose.pitch_deg
        )
        step_mm = math.dist(now.nose_mm, before.nose_mm)
        return step_mm > MAX_SPEED_MM_S * elapsed_s or turn_deg > MAX_TURN_DEG_S * elapsed_s

    def _collect(self, frame: DepthFrame, face: Face) -> None:
        if step := self._step_of(face.pose):
            self._counts[step] += 1
            if step in _LEVEL_STEPS and self._counts[step] <= FRAMES_PER_STEP:
                self._level_pitches_deg.append(face.pose.pitch_deg)
            if face.keyframe:
                # A view is kept for good, so it gets a full fit of its own.
                near_mm = self._recognizer.tracking.same_head_mm
                fresh = (one for one in self._recognizer.analyze(frame) if one.problem is None)
                face = next((one for one in fresh if math.dist(one.nose_mm, face.nose_mm) < near_mm), face)
            shots = [*self._best[step], Shot.of(frame, face, self._recognizer)]
            self._best[step] = sorted(shots, key=lambda shot: -shot.face.quality)[:VIEWS_PER_STEP]

    def _step_of(self, pose: HeadPose) -> Step | None:
        if self._counts[Step.CENTRE] < FRAMES_PER_STEP:
            return Step.CENTRE if _is_central(pose) else None
        centre = self._best[Step.CENTRE][0].face.pose
        turn = (pose.yaw_deg - centre.yaw_deg) / TURN_DEG
        # The centre view may itself be tilted. Until both turns have given this person's usual pitch, a nod
        # must also reach NOD_DEG from the line of sight.
        levels_deg = [median(self._level_pitches_deg)]
        if len(self._level_pitches_deg) < len(_LEVEL_STEPS) * FRAMES_PER_STEP:
            levels_deg.append(0.0)
        up, down = (pose.pitch_deg - max(levels_deg)) / NOD_DEG, (min(levels_deg) - pose.pitch_deg) / NOD_DEG
        # A person who faces the camera has their left at the image's right.
        reach = {Step.LEFT: turn, Step.RIGHT: -turn, Step.UP: up, Step.DOWN: down}
        step = max(reach, key=lambda step: reach[step])
        return step if reach[step] >= 1 else None

    def _verify(self, seen: FaceResult) -> Guidance:
        """Match fresh frames with the kept views: after a break in the track, and as the final check."""
        self._fresh = [*self._fresh, seen.face][-seen.pooled_frames :]
        hint = Hint.LOOK_BACK if self._failed_verdicts else None
        if len(self._fresh) < VERDICT_FRAMES:
            return self._guide(hint)
        fresh, self._fresh = self._fresh, []
        kept = np.stack([shot.face.embedding for shot in self._kept()])
        rate = self._stranger_rate
        # Someone who was followed without a break has only to keep the name.
        if self._trusted_run:
            rate = self._recognizer.tracking.keep_rate(rate)
        if GalleryIndex(self._recognizer, {self.name: kept}).match(fresh, rate):
            self._trusted_run, self._failed_verdicts = (seen.track, seen.pooled_frames), 0
            return self._guide(None) if self._next_step() else self._finish()
        # A miss while the head is still turned only asks the person to look back.
        self._failed_verdicts = max(self._failed_verdicts + _is_central(seen.face.pose), 1)
        if self._failed_verdicts < MAX_FAILED_VERDICTS:
            return self._guide(Hint.LOOK_BACK)
        reason = self._advice(seen.face) if self._trusted_run else _PERSON_CHANGED
        return Guidance(Stage.FAILED, reason, None, None, self._steps(), None)

    def _advice(self, face: Face) -> str:
        return (
            "Fresh frames did not match the kept views, so nothing was stored. Start again nearer than "
            f"{face.nose_mm[2] / 1000:.1f} m, with a relaxed face and nothing in front of it."
        )

    def _finish(self) -> Guidance:
        ready = enrollment_of(self._recognizer, self._gallery, self.name, self._kept(), self._stranger_rate)
        return Guidance(
            Stage.DONE, f"Recognized {self.name} on fresh frames", None, None, self._steps(), ready
        )

    def _guide(self, hint: Hint | None) -> Guidance:
        step = self._next_step()
        if step is None:
            return Guidance(Stage.CHECKING, LAST_CHECK, None, hint, self._steps(), None)
        return Guidance(Stage.COLLECTING, PROMPTS[step], step, hint, self._steps(), None)

    def _next_step(self) -> Step | None:
        return next((step for step in Step if self._counts[step] < FRAMES_PER_STEP), None)

    def _steps(self) -> dict[Step, float]:
        return {step: min(self._counts[step] / FRAMES_PER_STEP, 1.0) for step in Step}

    def _kept(self) -> list[Shot]:
        return [shot for shots in self._best.values() for shot in shots]


def setback_mm(face: Face) -> float:
    """How far a face is from the front and the middle of the scene."""
    return face.nose_mm[2] + abs(face.nose_mm[0])


def _is_central(pose: HeadPose) -> bool:
    return math.hypot(pose.yaw_deg, pose.pitch_deg / 2) <= CENTRE_DEG
