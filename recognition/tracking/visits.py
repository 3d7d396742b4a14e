"""From the verdicts on frames to visits: one arrival and one departure each, however often a track breaks."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

import numpy as np

from recognition.face import Face, Status
from recognition.gallery.gallery import Gallery
from recognition.gallery.learning import learn
from recognition.gallery.roster import Roster
from recognition.gallery.shots import Shot, keep_best
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.identifier import SURENESS_RATES, FaceResult, FrameResult
from recognition.tracking_settings import TRACKING
from sensors.frame import DepthFrame

# Someone who is back within this time only looked away or stepped aside.
ABSENCE_S = 5.0
# A visit is held open this long in all while a face that came after it is still undecided.
DOUBT_S = 12.0
# A face that has been unknown for less may be someone enrolled whose name is still to come.
FAIR_CHANCE_S = 1.0
# A stranger who comes back is told by so many frames of their visit, taken this far apart.
KEPT_VIEWS, VIEW_PERIOD_S = 8, 0.3
# Lenient, since a mistake here joins two visits but never gives a name.
RETURN_RATE = 0.1


@dataclass(frozen=True)
class VisitRules:
    label: str = ""
    """The `source` of the events."""
    within_mm: float = math.inf
    """A face that is further away counts as absent."""
    learn: bool = False
    """Whether the gallery keeps when people were last seen, and follows their faces as they change."""


class EventKind(StrEnum):
    ARRIVED = "arrived"
    IDENTIFIED = "identified"
    """A visit that arrived without a name has gained one, or its person was renamed."""
    LEFT = "left"
    CAMERA = "camera"


@dataclass(frozen=True)
class Event:
    kind: EventKind
    time: datetime
    time_s: float
    """Since the source's first frame."""
    visit: int | None = None
    name: str | None = None
    score: float | None = None
    """The best so far; None without a name."""
    seconds: float | None = None
    """With LEFT: from the arrival until the person was last seen."""
    state: str | None = None
    """With CAMERA: `lost` or `back`."""
    message: str | None = None
    source: str = ""


@dataclass(eq=False)
class Visit:
    number: int
    arrived_s: float
    seen_s: float
    name: str | None = None
    score: float | None = None
    views: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=KEPT_VIEWS))
    viewed_s: float = -VIEW_PERIOD_S
    shots: list[Shot] = field(default_factory=list)
    """The best frames: of a stranger, to enroll them afterwards; else those that were named most surely."""
    seen_at: datetime = field(default_factory=datetime.now)
    """By the computer's clock."""
    contested: bool = False
    """Whether a second person would have been named too, as with twins."""


@dataclass(eq=False)
class _Presence:
    """What is known of one track."""

    since_s: float
    seen_s: float
    visit: Visit | None = None
    unknown_s: float = 0.0
    unknown: deque[Face] = field(default_factory=lambda: deque(maxlen=KEPT_VIEWS))
    """The newest frames since it last had a name or was found to belong to a visit."""


class VisitTracker:
    """Follows one source. Its clock is the frames', so a recording gives the same visits at any speed."""

    def __init__(
        self,
        recognizer: Recognizer,
        gallery: Gallery,
        rules: VisitRules = VisitRules(),
        numbers: Iterator[int] | None = None,
    ) -> None:
        self.recognizer, self._roster, self.rules = recognizer, Roster(gallery), rules
        self.open: list[Visit] = []
        self.time_s = 0.0
        self._numbers = numbers or itertools.count(1)
        self._presences: dict[int, _Presence] = {}
        self._in_view: list[_Presence] = []
        self._frame: tuple[float, float] | None = None
        """The last frame's timestamp, and `time_s` then."""

    def update(self, result: FrameResult) -> list[Event]:
        # A step back, as in a seek or a loop, is time that passes too.
        stamp_s, then_s = self._frame or (result.frame.timestamp_s, 0.0)
        step_s = abs(result.frame.timestamp_s - stamp_s)
        events = self.advance(then_s + step_s)
        self._frame = result.frame.timestamp_s, self.time_s
        near = [seen for seen in result.faces if seen.face.nose_mm[2] <= self.rules.within_mm]
        for seen in near:
            presence = self._presences.setdefault(seen.track, _Presence(self.time_s, self.time_s))
            presence.seen_s = self.time_s
        self._in_view = [self._presences[seen.track] for seen in near]
        # The gallery may have changed since the frame was judged.
        faces = [seen if seen.name in self._roster else replace(seen, name=None) for seen in near]
        # Names first, so that no stranger is taken for someone who stands beside them.
        for seen in sorted(faces, key=lambda seen: seen.name is None):
            presence = self._presences[seen.track]
            if seen.name:
                events += self._named(presence, seen)
            elif seen.status is Status.UNKNOWN and not result.repeated:
                events += self._unknown(presence, seen.face, step_s)
            if presence.visit:
                self._note(presence.visit, seen)
                if not result.repeated:
                    self._keep_shot(presence.visit, seen, result.frame)
        return events

    def advance(self, time_s: float) -> list[Event]:
        """Let time pass, with or without frames."""
        self.time_s = max(self.time_s, time_s)
        self._presences = {
            track: presence
            for track, presence in self._presences.items()
            if self.time_s - presence.seen_s <= FAIR_CHANCE_S
        }
        events = self._follow_gallery()
        return events + [self._leave(visit) for visit in list(self.open) if self._is_over(visit)]

    def finish(self) -> list[Event]:
        """The source has ended."""
        self._presences = {}
        return self._follow_gallery() + [self._leave(visit) for visit in list(self.open)]

    def _follow_gallery(self) -> list[Event]:
        """A visit goes on under its person's new name, or as a stranger's if they were removed."""
        changes, events = self._roster.changes(), []
        for visit in self.open:
            if visit.name in changes:
                visit.name = changes[visit.name]
                if visit.name:
                    events.append(self._event(EventKind.IDENTIFIED, visit))
                else:
                    visit.score, visit.shots = None, []
        return events

    def _is_over(self, visit: Visit) -> bool:
        doubt = any(one.visit is None and one.since_s > visit.seen_s for one in self._presences.values())
        return self.time_s - visit.seen_s > (DOUBT_S if doubt else ABSENCE_S)

    def _named(self, presence: _Presence, seen: FaceResult) -> list[Event]:
        presence.unknown_s = 0.0
        presence.unknown.clear()
        nameless = presence.visit if presence.visit and presence.visit.name is None else None
        if known := next((visit for visit in self.open if visit.name == seen.name), None):
            presence.visit = known
            return [self._leave(nameless)] if nameless else []
        earlier = nameless or self._returning(presence, [seen.face], nameless_only=True)
        presence.visit = visit = earlier or self._begin()
        visit.name, visit.score, visit.shots = seen.name, seen.candidates[0].score, []
        return [self._event(EventKind.IDENTIFIED if earlier else EventKind.ARRIVED, visit)]

    def _unknown(self, presence: _Presence, face: Face, step_s: float) -> list[Event]:
        if presence.visit and presence.visit.name is None:
            return []
        presence.unknown.append(face)
        presence.unknown_s += step_s if len(presence.unknown) > 1 else 0.0
        if round(presence.unknown_s, 3) < FAIR_CHANCE_S or len(presence.unknown) < TRACKING.steady_frames:
            return []
        faces, presence.unknown_s = list(presence.unknown), 0.0
        presence.unknown.clear()
        presence.visit = self._returning(presence, faces)
        if presence.visit:
            return []
        presence.visit = visit = self._begin()
        visit.views.extend(face.embedding for face in faces)
        return [self._event(EventKind.ARRIVED, visit)]

    def _returning(self, presence: _Presence, faces: list[Face], nameless_only: bool = False) -> Visit | None:
        """The open visit of this same face, among those whose person is not seen elsewhere."""
        taken = [other.visit for other in self._in_view if other is not presence]
        visits = {
            str(visit.number): visit
            for visit in self.open
            if visit.views and visit not in taken and not (nameless_only and visit.name)
        }
        index = GalleryIndex(self.recognizer, {key: np.stack(visit.views) for key, visit in visits.items()})
        match = index.match(faces, RETURN_RATE)
        return visits[match.name] if match else None

    def _note(self, visit: Visit, seen: FaceResult) -> None:
        visit.seen_s, visit.seen_at = self.time_s, datetime.now()
        if seen.name and visit.score is not None:
            visit.score = max(visit.score, seen.candidates[0].score)
        sure = seen.name is not None if visit.name else seen.status is Status.UNKNOWN
        if sure and seen.face.problem is None and self.time_s - visit.viewed_s >= VIEW_PERIOD_S:
            visit.views.append(seen.face.embedding)
            visit.viewed_s = self.time_s

    def _keep_shot(self, visit: Visit, seen: FaceResult, frame: DepthFrame) -> None:
        if visit.name:
            visit.contested |= any(other.score >= (seen.threshold or 0) for other in seen.candidates[1:])
            wanted = self.rules.learn and seen.name == visit.name and seen.passed_rate == SURENESS_RATES[0]
        else:
            wanted = seen.name is None
        if wanted and seen.pooled_frames and not seen.face.keyframe:
            keep_best(visit.shots, Shot.of(frame, seen.face, self.recognizer), KEPT_VIEWS)

    def _begin(self) -> Visit:
        self.open.append(Visit(next(self._numbers), self.time_s, self.time_s))
        return self.open[-1]

    def _leave(self, visit: Visit) -> Event:
        self.open.remove(visit)
        for presence in self._presences.values():
            if presence.visit is visit:
                presence.visit = None
        event = self._event(EventKind.LEFT, visit, visit.seen_s - visit.arrived_s)
        if self.rules.learn and visit.name:
            shots = [] if visit.contested else visit.shots
            learn(self.recognizer, self._roster.gallery, visit.name, visit.seen_at, shots)
        return event

    def _event(self, kind: EventKind, visit: Visit, seconds: float | None = None) -> Event:
        now = datetime.now().astimezone()
        return Event(
            kind, now, self.time_s, visit.number, visit.name, visit.score, seconds, source=self.rules.label
        )
