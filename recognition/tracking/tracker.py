"""Associates the detections of each frame with the tracks of the frames before."""

import itertools
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from recognition.face import Detection
from recognition.recognizer import MAX_FACES, Recognizer
from recognition.tracking.track import Comparison, Track
from sensors.frame import DepthFrame


class Tracker:
    """Follows faces through one sequence. A track ends as soon as its face is someone else's."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer, self._settings = recognizer, recognizer.tracking
        self._numbers = itertools.count(1)
        self._tracks: list[Track] = []
        self._ended: deque[tuple[float, Track]] = deque(maxlen=self._settings.remembered_tracks)
        """Tracks that had no name, each with the time at which it ended."""
        self._last: DepthFrame | None = None
        self._frames_since_search, self._period_s = 0, 0.0

    @property
    def seen(self) -> list[Track]:
        """The tracks of the last frame, nearest first."""
        return [track for track in self._tracks if not track.frames_since_seen]

    def reset(self) -> None:
        self._tracks, self._last = [], None
        self._ended.clear()

    def is_repeat(self, frame: DepthFrame) -> bool:
        """Whether this is the last frame again, or a copy of it, and so no new observation."""
        last = self._last
        return (
            last is not None
            and (frame.timestamp_s, frame.intrinsics) == (last.timestamp_s, last.intrinsics)
            and frame.unit_mm == last.unit_mm
            and np.array_equal(frame.depth, last.depth)
        )

    def update(self, frame: DepthFrame, is_empty: bool = False) -> None:
        """With `is_empty`, the frame is known to show nobody."""
        settings, now_s = self._settings, frame.timestamp_s
        # Should the recognizer fail, the next frame does not follow on.
        last, self._last = self._last, None
        period_s = now_s - last.timestamp_s if last else math.inf
        if not 0 <= period_s <= settings.max_pause_s:
            self._end(self._tracks, now_s)
        steps = min(period_s / self._period_s, settings.max_steps_ahead) if self._period_s else 0.0

        # Young tracks are found afresh, so that unrelated stills are measured just as they would be alone.
        same_camera = last is not None and last.intrinsics == frame.intrinsics
        steady = [one for one in self._tracks if same_camera and one.hit_streak >= settings.steady_frames]
        self._frames_since_search += 1
        search = steady != self._tracks or self._frames_since_search >= settings.search_every_frames
        found = self._follow(frame, {track: track.predicted(steps) for track in steady}, search)
        if not is_empty and (search or not found or len(found) < len(steady)):
            self._frames_since_search = 0
            taken = [comparison.detection.face for comparison in found.values()]
            self._assign(self._recognizer.detect(frame, taken), found, now_s)

        seen = sorted(found, key=lambda track: found[track].detection.face.nose_mm[2])[:MAX_FACES]
        self._tracks = seen + [track for track in self._tracks if track not in seen]
        for track in self._tracks:
            if track in seen:
                track.hit(found[track])
            else:
                track.miss()
            if 0 < track.pooled_frames <= settings.steady_frames:
                self._carry_over_attempts(track, found[track].detection, now_s)
        self._end([one for one in self._tracks if one.frames_since_seen > settings.max_gap_frames], now_s)
        self._last, self._period_s = frame, period_s

    def _follow(
        self, frame: DepthFrame, predicted: dict[Track, Detection], recheck: bool
    ) -> dict[Track, Comparison]:
        """Settled faces get a new pose and expression. The rest, and any that this fails, a full fit."""
        found: dict[Track, Comparison] = {}

        def keep(tracks: Sequence[Track], detections: Sequence[Detection | None]) -> None:
            for track, detection in zip(tracks, detections, strict=True):
                if detection and not self._is_taken(detection, found):
                    comparison = track.compare(detection)
                    if track.is_followed_by(comparison):
                        found[track] = comparison

        if tracks := [track for track in predicted if not track.needs_keyframe]:
            keep(tracks, self._recognizer.follow_motion(frame, [predicted[track] for track in tracks]))
        if tracks := [track for track in predicted if track not in found]:
            keep(tracks, self._recognizer.follow(frame, [predicted[track] for track in tracks], recheck))
        return found

    def _is_taken(self, detection: Detection, found: dict[Track, Comparison]) -> bool:
        noses_mm = (other.detection.face.nose_mm for other in found.values())
        return any(math.dist(detection.face.nose_mm, mm) < self._settings.same_head_mm for mm in noses_mm)

    def _assign(self, detections: list[Detection], found: dict[Track, Comparison], now_s: float) -> None:
        """Each takes the nearest track that is free, unless that is someone else's, or else begins one."""
        pairs = [(math.dist(d.face.nose_mm, t.face.nose_mm), d, t) for d in detections for t in self._tracks]
        owners: dict[Detection, Track] = {}
        for step_mm, detection, track in sorted(pairs, key=lambda pair: pair[0]):
            is_free = detection not in owners and track not in (*found, *owners.values())
            if is_free and step_mm <= self._settings.max_step_mm:
                owners[detection] = track
        for detection in detections:
            owner = owners.get(detection)
            if owner and not (comparison := owner.compare(detection)).is_another:
                found[owner] = comparison
            else:
                self._end([owner] if owner else [], now_s)
                found[Track(next(self._numbers), self._recognizer, detection)] = Comparison(detection)

    def _carry_over_attempts(self, track: Track, detection: Detection, now_s: float) -> None:
        """The stranger rate is that of a visit, so looking away must not bring a stranger fresh chances."""
        for ended_s, ended in list(self._ended):
            is_recent = 0 <= now_s - ended_s <= self._settings.remembered_s
            if is_recent and ended.compare(detection).likeness >= 0:
                track.attempts = max(track.attempts, ended.attempts + 1)
                self._ended.remove((ended_s, ended))

    def _end(self, tracks: list[Track], now_s: float) -> None:
        self._ended += [
            (now_s, track) for track in tracks if track.template and not (track.is_named or track.held_name)
        ]
        self._tracks = [track for track in self._tracks if track not in tracks]
