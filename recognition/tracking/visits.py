"""From the verdicts on frames to visits: one arrival and one departure each, however often a track breaks."""

import itertools
from collections import deque
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

import numpy as np

from recognition.face import Face, Status
from recognition.gallery.gallery import Gallery
from recognition.gallery.roster import Roster
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.identifier import FaceResult, FrameResult
from recognition.tracking_settings import TRACKING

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


@dataclass(eq=False)
class Visit:
    number: int
    arrived_s: float
    seen_s: float
    name: str | None = None
    score: float | None = None
    views: deque[np.ndarray] = field(default_factory=lambda: deque(maxlen=KEPT_VIEWS))
    viewed_s: float = -VIEW_PERIOD_S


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

    def __init__(self, recognizer: Recognizer, gallery: Gallery) -> None:
        self.recognizer, self._roster = recognizer, Roster(gallery)
        self.open: list[Visit] = []
        self.time_s = 0.0
        self._numbers = itertools.count(1)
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
        for seen in result.faces:
            presence = self._presences.setdefault(seen.track, _Presence(self.time_s, self.time_s))
            presence.seen_s = self.time_s
        self._in_view = [self._presences[seen.track] for seen in result.faces]
        # The gallery may have changed since the frame was judged.
        faces = [seen if seen.name in self._roster else replace(seen, name=None) for seen in result.faces]
        # Names first, so that no stranger is taken for someone who stands beside them.
        for seen in sorted(faces, key=lambda seen: seen.name is None):
            presence = self._presences[seen.track]
            if seen.name:
                events += self._named(presence, seen)
            elif seen.status is Status.UNKNOWN and not result.repeated:
                events += self._unknown(presence, seen.face, step_s)
            if presence.visit:
                self._note(presence.visit, seen)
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
                    visit.score = None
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
        visit.name, visit.score = seen.name, seen.candidates[0].score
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
        visit.seen_s = self.time_s
        if seen.name and visit.score is not None:
            visit.score = max(visit.score, seen.candidates[0].score)
        sure = seen.name is not None if visit.name else seen.status is Status.UNKNOWN
        if sure and seen.face.problem is None and self.time_s - visit.viewed_s >= VIEW_PERIOD_S:
            visit.views.append(seen.face.embedding)
            visit.viewed_s = self.time_s

    def _begin(self) -> Visit:
        self.open.append(Visit(next(self._numbers), self.time_s, self.time_s))
        return self.open[-1]

    def _leave(self, visit: Visit) -> Event:
        self.open.remove(visit)
        for presence in self._presences.values():
            if presence.visit is visit:
                presence.visit = None
        return self._event(EventKind.LEFT, visit, visit.seen_s - visit.arrived_s)

    def _event(self, kind: EventKind, visit: Visit, seconds: float | None = None) -> Event:
        now = datetime.now().astimezone()
        return Event(kind, now, self.time_s, visit.number, visit.name, visit.score, seconds)
