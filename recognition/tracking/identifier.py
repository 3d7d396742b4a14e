"""From a sequence of depth frames to names."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recognition.errors import ArgumentError
from recognition.face import STATUS_TEXT, Face, Status
from recognition.gallery.gallery import Gallery
from recognition.gallery.live_index import LiveIndex
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer, checked_frame, checked_stranger_rate
from recognition.scoring.gallery_index import Candidate
from recognition.threads import one_thread
from recognition.tracking.empty_room import EmptyRoom
from recognition.tracking.mounting import Mounting, as_sensed
from recognition.tracking.template import TrackTemplate
from recognition.tracking.tracker import MAX_LAPSE_FRAMES, Track, Tracker
from sensors.frame import DepthFrame
from sensors.geometry.near_limit import has_near_limit_hole

DEFAULT_TOP = 3
# Hysteresis: a held name is kept down to the threshold of a stranger rate this many times higher.
KEEP_RATE_FACTOR = 10
# By then the pool is full, and someone who is enrolled would have shown as a near match.
SETTLED_UNKNOWN_FRAMES = 30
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
    """The length of the unbroken run of usable frames that this one ends; 0 if it is not usable."""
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
        self._tracks: list[Track] = []
        # The names won before the last frame, and in it. They are kept apart so that it can be judged again.
        self._held: dict[TrackTemplate, str] = {}
        self._won: dict[TrackTemplate, str] = {}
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

    @one_thread()
    def identify(self, frame: DepthFrame) -> FrameResult:
        """Given the last frame again, it judges that anew without counting it as further evidence."""
        started_s = time.perf_counter()
        upright = self._upright(checked_frame(frame))
        repeated = self._tracker.is_repeat(upright)
        if not (repeated or self._tracks) and self._empty_room.is_unchanged(upright):
            self._tracker.pass_over(upright)
        elif not repeated:
            self._advance(upright)
            # The other rotations were tried while the room settled.
            faces = [track.face for track in self._tracks]
            if not self._empty_room.is_settled and self._mounting.corrects(frame, faces):
                self._tracker.reset()
                self._advance(upright := self._upright(frame))
        self._index = self._live_index.current()
        if self.stranger_rate != self._held_at_rate:
            self._held, self._held_at_rate = {}, self.stranger_rate
        for track in filter(self._is_contradicted, self._tracks):
            track.evidence, track.streak = TrackTemplate(self.recognizer, track.face), 1
        results = _one_face_per_name([self._judge(track) for track in self._tracks])
        self._won = {
            track.evidence: result.name
            for track, result in zip(self._tracks, results, strict=True)
            if result.name and track.evidence and track.evidence.steady
        }
        for track, result in zip(self._tracks, results, strict=True):
            is_nobody = result.status is Status.UNKNOWN and result.pooled_frames >= SETTLED_UNKNOWN_FRAMES
            track.settled = track.evidence in self._won or is_nobody
        rotation_deg = self._mounting.rotation_deg
        self.nearest_box = as_sensed(results[0].face, upright, rotation_deg).box if results else None
        return FrameResult(upright, results, 1000 * (time.perf_counter() - started_s), repeated, rotation_deg)

    def _upright(self, frame: DepthFrame) -> DepthFrame:
        if frame.rotation_deg not in (None, self._mounting.rotation_deg):
            self._tracker.reset()
        return self._mounting.upright(frame)

    def _advance(self, frame: DepthFrame) -> None:
        self._held, self._won = self._won, {}
        for track in self._tracks:
            if track.evidence in self._held:
                track.looks = 0
        before, self._tracks = self._tracks, self._tracker.update(frame)
        # Noise can make a face of furniture for one frame, which is no reason to search the next seconds.
        if before and self._tracks:
            self._empty_room.reset()

    def _is_contradicted(self, track: Track) -> bool:
        """On a noisy camera a swap can pass for noise, but the new face does not score like the old one."""
        held = self._held.get(track.evidence) if track.evidence else None
        if held is None or track.face.problem is not None or track.face.keyframe:
            return False
        return self._index.refutes(track.face, held, self.stranger_rate)

    def _judge(self, track: Track) -> FaceResult:
        face, evidence = track.face, track.evidence
        if face.problem is not None and not self._rides_out(track):
            evidence = None
        candidates = self._index.rank(evidence.faces if evidence else [face], self.top)
        rate = self.stranger_rate
        if evidence and candidates and self._held.get(evidence) == candidates[0].name:
            rate = max(rate, min(KEEP_RATE_FACTOR * rate, 0.5))
        threshold = self._index.threshold(rate, max(track.looks, 1))
        named = threshold is not None and evidence and self._is_named(candidates[0], evidence, threshold)
        name = candidates[0].name if named else None
        status = (
            Status.IDENTIFIED if name else face.problem or self._why_unnamed(track, candidates, threshold)
        )
        passed = self._passed_rate(candidates[0], track) if name else None
        pooled_frames = evidence.frames if evidence and face.problem is None else 0
        return FaceResult(track.number, face, status, name, candidates, threshold, pooled_frames, passed)

    def _passed_rate(self, best: Candidate, track: Track) -> float | None:
        return next(
            (rate for rate in SURENESS_RATES if self._index.accepts(best, rate, max(track.looks, 1))), None
        )

    def _why_unnamed(
        self, track: Track, candidates: tuple[Candidate, ...], threshold: float | None
    ) -> Status:
        """UNKNOWN if enough was seen to call this nobody; else what kept the frames from showing more."""
        assert track.evidence
        if threshold is None:
            return Status.UNKNOWN
        expected, sufficiency = self.recognizer.information(track.evidence.faces), self.recognizer.sufficiency
        enough = (
            math.isinf(expected)
            or expected - sufficiency.decisive_sigmas * math.sqrt(2 * expected) >= threshold
        )
        if not enough:
            return track.face.limit
        # A better look might settle a near match. The clearer this one is, the nearer the match must be.
        near_match = self.recognizer.information([track.face]) - sufficiency.clear_thresholds * threshold
        if track.face.cover:
            near_match = -threshold / 2
        return track.face.limit if candidates[0].score > near_match else Status.UNKNOWN

    def _rides_out(self, track: Track) -> bool:
        """A name outlasts a few frames that cannot be judged, provided that they still look the same."""
        if track.evidence is None or track.evidence not in self._held:
            return False
        return track.lapse <= MAX_LAPSE_FRAMES and track.evidence.admits(track.face)

    def _is_named(self, best: Candidate, evidence: TrackTemplate, threshold: float) -> bool:
        if not evidence.steady:
            # A young track may consist of unrelated stills, so the newest frame must also match by itself.
            (alone,) = self._index.rank([evidence.faces[-1]])
            if alone.name != best.name or alone.score < threshold:
                return False
        return best.score >= threshold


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
