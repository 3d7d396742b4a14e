"""Who was seen when, for the window's Log tab."""

import itertools
import threading
import weakref
from collections import deque
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from recognition.gallery.roster import Roster
from recognition.tracking.identifier import FrameResult, Identifier
from recognition.tracking.visit_rows import HEADER, Entry, Layout
from recognition.tracking.visits import Event, Visit, VisitRules, VisitTracker
from sensors.private_file import private_file

MAX_ENTRIES = 10_000
# So many of the newest strangers can be enrolled afterwards. Each takes 1 to 5 MB.
MAX_HEADS = 30


class VisitLog:
    """The newest visits, over any number of sources. It reaches the disk only when it is exported."""

    def __init__(self) -> None:
        self.entries: deque[Entry] = deque(maxlen=MAX_ENTRIES)
        """Oldest first."""
        self.rules = VisitRules()
        """May be replaced at any time. Without a label, the source is given."""
        self._lock = threading.RLock()
        """The window may clear the log while its worker adds to it."""
        self._numbers, self._with_heads = itertools.count(1), deque[Entry]()
        self._following: tuple[weakref.ref[Identifier], VisitTracker] | None = None
        self._open: dict[int, Entry] = {}
        self._rosters: dict[Path, Roster] = {}
        self._frame_s = 0.0
        """The last frame's time, by the visits' clock."""

    @property
    def time_s(self) -> float:
        return following[1].time_s if (following := self._following) else 0.0

    def add(self, result: FrameResult, source: str, identifier: Identifier) -> list[Event]:
        """Returns the events. Visits do not carry over to another identifier, which has its own tracks."""
        with self._lock:
            return self._add(result, source, identifier)

    def _add(self, result: FrameResult, source: str, identifier: Identifier) -> list[Event]:
        following, gallery, events = self._following, identifier.gallery, []
        if following is None or following[0]() is not identifier:
            events = self.finish()
            tracker = VisitTracker(identifier.recognizer, gallery, numbers=self._numbers)
            following = self._following = weakref.ref(identifier), tracker
            # Guest mode puts another gallery in the place of the one at this path.
            self._rosters.setdefault(gallery.path, Roster(gallery)).gallery = gallery
        tracker, entries, source = following[1], {}, self.rules.label or source
        tracker.rules = replace(self.rules, label=source)
        events += tracker.update(result)
        for visit in tracker.open:
            entry = entries[visit.number] = self._open.get(visit.number) or self._begin(source, gallery.path)
            entry.name, entry.best_score = visit.name, visit.score
            entry.seconds = visit.seen_s - visit.arrived_s
            self._keep_head(entry, visit)
        self._open, self._frame_s = entries, tracker.time_s
        return events

    def idle(self, seconds: float) -> list[Event]:
        """No frame has come for so long, which ends visits too."""
        with self._lock:
            if not (tracker := self._tracker()):
                return []
            events = tracker.advance(self._frame_s + seconds)
            self._open = {visit.number: self._open[visit.number] for visit in tracker.open}
            return events

    def finish(self) -> list[Event]:
        """End the open visits, as when their source is left."""
        with self._lock:
            tracker, self._following, self._open = self._tracker(), None, {}
            return tracker.finish() if tracker else []

    def follow_galleries(self) -> None:
        """Rename the renamed and erase the removed, who count as a stranger if they are still there."""
        for path, roster in self._rosters.items():
            if not (changes := roster.changes()):
                continue
            for entry in list(self.entries):
                if entry.gallery == path and entry.name in changes:
                    entry.name = changes[entry.name]
                    entry.best_score = entry.best_score if entry.name else None
                    if not (entry.name or entry in self._open.values()):
                        self.entries.remove(entry)

    def clear(self) -> list[Event]:
        """This ends the open visits too, so that nothing is kept of anyone."""
        with self._lock:
            events, self._rosters = self.finish(), {}
            self.entries.clear()
            self._with_heads.clear()
            return events

    def export_csv(self, path: str | Path) -> None:
        with private_file(Path(path)) as draft:
            draft.write_bytes(HEADER + Layout().rows(*self.entries))

    def _tracker(self) -> VisitTracker | None:
        """Learning may have been switched off since its last frame."""
        if not self._following:
            return None
        tracker = self._following[1]
        tracker.rules = replace(tracker.rules, learn=self.rules.learn)
        return tracker

    def _keep_head(self, entry: Entry, visit: Visit) -> None:
        shots = [] if visit.name else visit.shots
        entry.views = tuple(shot.view for shot in shots)
        entry.face = max((shot.face for shot in shots), key=lambda face: face.quality, default=None)
        if shots and entry not in self._with_heads:
            self._with_heads.append(entry)
            if len(self._with_heads) > MAX_HEADS:
                oldest = self._with_heads.popleft()
                oldest.views, oldest.face = (), None

    def _begin(self, source: str, gallery: Path) -> Entry:
        self.entries.append(entry := Entry(datetime.now().astimezone(), source, gallery=gallery))
        return entry
