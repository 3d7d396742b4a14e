"""Associates the faces of each frame with the tracks of the frames before."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer
from recognition.scoring.pooling import cosine_similarity
from recognition.tracking.template import STEADY_FRAMES, TrackTemplate
from sensors.frame import DepthFrame

SEARCH_EVERY_FRAMES = 5
# A settled face is measured in full at least this often.
KEYFRAME_EVERY_FRAMES = 15
# Less than a head's width, and more than a nose moves between two frames.
MAX_STEP_MM = 120
# Bridges a short dropout. After longer without a usable frame, someone else may have taken the place.
MAX_LAPSE_FRAMES = 3
# A longer gap between timestamps, or a step back in time, means a seek or another recording.
MAX_PAUSE_S = 2.0
# After dropped frames, a face is taken to have repeated its last step at most this many times.
MAX_STEPS_AHEAD = 2.0


@dataclass(eq=False)
class Track:
    number: int
    face: Face
    evidence: TrackTemplate | None = None
    """None until the face has been usable; a new object whenever the run of evidence was broken."""
    streak: int = 0
    """Frames in a row in which the face was seen without a break."""
    looks: int = 0
    """Usable frames since it began, or since it last held a name."""
    lapse: int = 0
    """Frames since the last usable one."""
    absence: int = 0
    """Frames since it was last seen."""
    step_mm: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """How the nose moved between the last two frames."""
    settled: bool = False
    """Whether it holds a name, or has long been nobody's."""
    since_keyframe: int = 0
    """Frames in a row in which only its pose and expression were refitted."""

    def expected(self, steps: float) -> Face:
        """The constant-velocity prediction, from which the next fit converges sooner."""
        mesh, shift_mm = self.face.reconstruction, steps * self.step_mm
        moved = replace(mesh, translation_mm=mesh.translation_mm + shift_mm)
        settled = self.settled and self.since_keyframe + 1 < KEYFRAME_EVERY_FRAMES
        return replace(
            self.face, nose_mm=tuple(self.face.nose_mm + shift_mm), reconstruction=moved, settled=settled
        )


class Tracker:
    """Follows faces through one sequence. A track ends as soon as its face changes."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._numbers = itertools.count(1)
        self._tracks: list[Track] = []
        self._last: DepthFrame | None = None
        self._since_search = 0
        self._period_s = 0.0

    def reset(self) -> None:
        self._tracks, self._last = [], None

    def pass_over(self, frame: DepthFrame) -> None:
        """Take a frame that is known to show nobody."""
        self._tracks, self._last = [], frame

    def is_repeat(self, frame: DepthFrame) -> bool:
        """Whether this is the last frame again, or a copy of it, and so no new observation."""
        last = self._last
        return (
            last is not None
            and (frame.timestamp_s, frame.intrinsics) == (last.timestamp_s, last.intrinsics)
            and frame.unit_mm == last.unit_mm
            and np.array_equal(frame.depth, last.depth)
        )

    def update(self, frame: DepthFrame) -> list[Track]:
        """The tracks that are seen in this frame, nearest first."""
        last, self._last = self._last, None
        period_s = math.inf if last is None else frame.timestamp_s - last.timestamp_s
        if not 0 <= period_s <= MAX_PAUSE_S:
            self.reset()
        steps = min(period_s / self._period_s, MAX_STEPS_AHEAD) if self._period_s else 0.0
        self._period_s = period_s
        faces, followed = self._analyze(
            frame, last is not None and last.intrinsics == frame.intrinsics, steps
        )
        seen = [
            self._advance(track or Track(next(self._numbers), face), face)
            for face, track in zip(faces, self._assign(faces, followed), strict=True)
        ]
        missed = [track for track in self._tracks if track not in seen]
        for track in missed:
            track.streak, track.lapse, track.absence = 0, track.lapse + 1, track.absence + 1
        self._tracks = seen + [track for track in missed if track.absence <= MAX_LAPSE_FRAMES]
        self._last = frame
        return seen

    def _analyze(self, frame: DepthFrame, same_camera: bool, steps: float) -> tuple[list[Face], list[Track]]:
        # Young tracks are found afresh, so that unrelated stills are measured just as they would be alone.
        followed = [track for track in self._tracks if same_camera and track.streak >= STEADY_FRAMES]
        self._since_search += 1
        all_followed = bool(followed) and len(followed) == len(self._tracks)
        search = not all_followed or self._since_search >= SEARCH_EVERY_FRAMES
        faces = self._recognizer.analyze(frame, [track.expected(steps) for track in followed], search)
        pairs = ((followed[face.continues], face) for face in faces if face.continues is not None)
        if doubted := [track for track, face in pairs if self._breaks(track, face)]:
            # A fit that started from someone else's face or an outdated pose may be wrong, so detect afresh.
            followed, search = [track for track in followed if track not in doubted], True
            faces = self._recognizer.analyze(frame, [track.expected(steps) for track in followed], search)
        if search:
            self._since_search = 0
        return faces, followed

    def _breaks(self, track: Track, face: Face) -> bool:
        if face.keyframe:
            return False
        if face.problem is not None:
            return track.face.problem is None
        return self._is_another(track, face) or not (track.evidence is None or track.evidence.admits(face))

    def _is_another(self, track: Track, face: Face) -> bool:
        if face.problem is not None or face.keyframe or track.evidence is None:
            return False
        return cosine_similarity(face.signature, track.evidence.mean) < self._recognizer.change_score

    def _assign(self, faces: Sequence[Face], followed: Sequence[Track]) -> list[Track | None]:
        """Followed faces keep their tracks; fresh ones take the nearest that is free and looks like them."""
        owners = [None if face.continues is None else followed[face.continues] for face in faces]
        steps = [
            (math.dist(face.nose_mm, track.face.nose_mm), index, track)
            for index, face in enumerate(faces)
            for track in self._tracks
        ]
        for step_mm, index, track in sorted(steps, key=lambda step: step[0]):
            if step_mm <= MAX_STEP_MM and owners[index] is None and track not in owners:
                owners[index] = track
        for index, (face, owner) in enumerate(zip(faces, owners, strict=True)):
            if owner is not None and self._is_another(owner, face):
                self._tracks.remove(owner)
                owners[index] = None
        return owners

    def _advance(self, track: Track, face: Face) -> Track:
        track.step_mm = np.subtract(face.nose_mm, track.face.nose_mm)
        track.face, track.absence = face, 0
        track.streak, track.since_keyframe = (
            track.streak + 1,
            track.since_keyframe + 1 if face.keyframe else 0,
        )
        if face.problem is not None:
            track.lapse += 1
            return track
        if track.evidence is not None and face.keyframe:
            track.evidence.frames += 1
        elif track.evidence is not None and track.lapse <= MAX_LAPSE_FRAMES and track.evidence.admits(face):
            track.evidence.add(face)
        else:
            track.evidence, track.streak = TrackTemplate(self._recognizer, face), 1
        track.looks, track.lapse = track.looks + 1, 0
        return track
