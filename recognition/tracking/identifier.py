"""From a sequence of depth frames to names."""

import time
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recognition.errors import ArgumentError
from recognition.face import STATUS_TEXT, Face, Status
from recognition.gallery.gallery import Gallery
from recognition.gallery.live_index import LiveIndex
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer, checked_frame, checked_stranger_rate
from recognition.scoring.gallery_index import Candidate, GalleryIndex
from recognition.threads import one_thread
from recognition.tracking.empty_room import EmptyRoom
from recognition.tracking.mounting import Mounting, as_sensed
from recognition.tracking.track import Track
from recognition.tracking.tracker import Tracker
from sensors.frame import DepthFrame
from sensors.geometry.fine_gaps import without_fine_gaps
from sensors.geometry.near_limit import has_near_limit_hole

DEFAULT_TOP = 3
SURENESS_RATES = (1e-4, 1e-3, 1e-2)


@dataclass(frozen=True, eq=False)
class FaceResult:
    track: int
    face: Face
    status: Status
    name: str | None
    """None unless identified."""
    candidates: tuple[Candidate, ...]
    """The best people whatever the status, scored on the track's pooled evidence."""
    threshold: float | None
    """The score that wins the name, or keeps it; None while the gallery is empty."""
    pooled_frames: int
    """The length of the run of frames that this one has joined; 0 if it is not usable, or unlike them."""
    passed_rate: float | None = None
    """How sure the name is: the strictest of SURENESS_RATES at which its score would still win it, if any."""

    @property
    def label(self) -> str:
        """The name, or in plain words why there is none."""
        return self.name or STATUS_TEXT[self.status]


@dataclass(frozen=True, eq=False)
class FrameResult:
    frame: DepthFrame
    """Stood upright. The faces are in its pixels and axes."""
    faces: tuple[FaceResult, ...]
    """Nearest first."""
    ms: float
    """Wall time from the frame in memory to this result."""
    repeated: bool = False
    """Whether this is the previous frame, judged again."""
    rotation_deg: int = 0
    """The clockwise turn that stood the given frame upright."""

    @cached_property
    def too_close(self) -> bool:
        """Whether someone is inside the camera's near limit, even so far that no face is left to find."""
        if self.faces and self.faces[0].face.problem in (None, Status.TOO_CLOSE):
            return self.faces[0].face.problem is Status.TOO_CLOSE
        return has_near_limit_hole(self.frame)

    def as_sensed(self, face: Face) -> Face:
        """One of the faces, in the pixels and axes of the frame as it was given."""
        return as_sensed(face, self.frame, self.rotation_deg)


class Identifier:
    """Names the faces in one sequence at a time. It notices changes to the gallery by itself."""

    def __init__(
        self,
        recognizer: Recognizer,
        gallery: Gallery,
        stranger_rate: float = DEFAULT_STRANGER_RATE,
        top: int = DEFAULT_TOP,
    ) -> None:
        self.recognizer, self.gallery, self.stranger_rate, self.top = recognizer, gallery, stranger_rate, top
        self.nearest_box: tuple[int, int, int, int] | None = None
        """That of the last frame's nearest face, in the source's own pixels, for `DepthSource.meter_on`."""
        self._tracker, self._mounting = Tracker(recognizer), Mounting(recognizer)
        self._empty_room = EmptyRoom()
        self._held_at_rate = self.stranger_rate
        self._live_index = LiveIndex(recognizer, gallery)

    @property
    def stranger_rate(self) -> float:
        """The false positive identification rate (FPIR) to keep to, over a whole visit."""
        return self._stranger_rate

    @stranger_rate.setter
    def stranger_rate(self, rate: float) -> None:
        self._stranger_rate = checked_stranger_rate(rate)

    @property
    def top(self) -> int:
        """How many candidates a result lists."""
        return self._top

    @top.setter
    def top(self, count: int) -> None:
        if not isinstance(count, int | np.integer) or count < 1:
            raise ArgumentError(f"top must be a whole number of at least 1, not {count!r}.")
        self._top = int(count)

    @property
    def loading(self) -> bool:
        """Whether people who came with a large change to the gallery are still being loaded."""
        return self._live_index.loading

    def reset(self) -> None:
        """Forget all tracks and the rotation, before a frame that does not follow on from the last."""
        self._tracker.reset()
        self._empty_room.reset()
        self._mounting = Mounting(self.recognizer)

    def for_another_sequence(self) -> "Identifier":
        """One without tracks, which shares the loaded gallery and may run on another thread."""
        other = copy(self)
        other._tracker, other._empty_room = Tracker(self.recognizer), EmptyRoom()
        other.reset()
        return other

    @one_thread()
    def identify(self, frame: DepthFrame) -> FrameResult:
        """Given the last frame again, it judges that anew without counting it as further evidence."""
        started_s = time.perf_counter()
        frame = without_fine_gaps(checked_frame(frame))
        upright = self._upright(frame)
        repeated = self._tracker.is_repeat(upright)
        if not repeated:
            upright = self._track(frame, upright)
        tracks, index = self._tracker.seen, self._live_index.current()
        if self.stranger_rate != self._held_at_rate:
            self._held_at_rate = self.stranger_rate
            for track in tracks:
                track.held_name = None
        results = _one_face_per_name([self._judge(track, index) for track in tracks])
        for track, result in zip(tracks, results, strict=True):
            track.conclude(result.name, result.status)
        rotation_deg = self._mounting.rotation_deg
        self.nearest_box = as_sensed(results[0].face, upright, rotation_deg).box if results else None
        return FrameResult(upright, results, 1000 * (time.perf_counter() - started_s), repeated, rotation_deg)

    def _upright(self, frame: DepthFrame) -> DepthFrame:
        if frame.rotation_deg not in (None, self._mounting.rotation_deg):
            self._tracker.reset()
        return self._mounting.upright(frame)

    def _track(self, frame: DepthFrame, upright: DepthFrame) -> DepthFrame:
        """Returns the upright frame, whose rotation this may correct."""
        tracker, before = self._tracker, self._tracker.seen
        tracker.update(upright, is_empty=not before and self._empty_room.is_unchanged(upright))
        # Noise can make a face of furniture for one frame, which is no reason to search the next seconds.
        if before and tracker.seen:
            self._empty_room.reset()
        # The other rotations were tried while the room settled.
        faces, is_video = [one.face for one in tracker.seen], any(one.is_steady for one in tracker.seen)
        if not self._empty_room.is_settled and self._mounting.corrects(frame, faces, is_video):
            tracker.reset()
            tracker.update(upright := self._upright(frame))
        return upright

    def _judge(self, track: Track, index: GalleryIndex) -> FaceResult:
        face, rate, attempts = track.face, self.stranger_rate, max(track.attempts, 1)
        candidates, name, passed_rate = track.candidates(index, self.top), None, None
        best = candidates[0] if candidates and track.can_be_named else None
        if best and track.is_vouched_for and best.name == track.held_name:
            rate = self.recognizer.tracking.keep_rate(rate)
        threshold = index.threshold(rate, attempts)
        if best and threshold is not None and best.score >= threshold:
            # A young template may consist of unrelated stills, so the newest must also match by itself.
            alone = (
                best if track.is_steady or track.evidence is face.evidence else index.rank(face.evidence)[0]
            )
            if alone.name == best.name and alone.score >= threshold:
                name = best.name
                passed_rate = next(
                    (one for one in SURENESS_RATES if index.accepts(best, one, attempts)), None
                )
        why_not = Status.UNKNOWN if index.rules_out(track.evidence, candidates, threshold) else face.limit
        status = Status.IDENTIFIED if name else face.problem or why_not
        return FaceResult(
            track.number, face, status, name, candidates, threshold, track.pooled_frames, passed_rate
        )


def _one_face_per_name(results: list[FaceResult]) -> tuple[FaceResult, ...]:
    """Where faces claim the same name, the best score keeps it."""
    named = sorted((result for result in results if result.name), key=lambda r: r.candidates[0].score)
    best = {result.name: result for result in named}
    return tuple(
        replace(result, name=None, passed_rate=None, status=result.face.problem or Status.UNKNOWN)
        if result.name and best[result.name] is not result
        else result
        for result in results
    )
