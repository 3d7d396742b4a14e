"""Who was seen when, for the window's Log tab."""

import weakref
from collections import deque
from datetime import datetime
from pathlib import Path

from recognition.gallery.roster import Roster
from recognition.tracking.identifier import FrameResult, Identifier
from recognition.tracking.visit_rows import HEADER, Entry, Layout
from recognition.tracking.visits import VisitTracker
from sensors.private_file import private_file

MAX_ENTRIES = 10_000


class VisitLog:
    """The newest visits, over any number of sources. It reaches the disk only when it is exported."""

    def __init__(self) -> None:
        self.entries: deque[Entry] = deque(maxlen=MAX_ENTRIES)
        """Oldest first."""
        self._following: tuple[weakref.ref[Identifier], VisitTracker] | None = None
        self._open: dict[int, Entry] = {}
        self._rosters: dict[Path, Roster] = {}

    def add(self, result: FrameResult, source: str, identifier: Identifier) -> None:
        """Visits do not carry over to another identifier, which has tracks of its own."""
        following, gallery = self._following, identifier.gallery
        if following is None or following[0]() is not identifier:
            tracker = VisitTracker(identifier.recognizer, gallery)
            following = self._following = weakref.ref(identifier), tracker
            self._open = {}
            # Guest mode puts another gallery in the place of the one at this path.
            self._rosters.setdefault(gallery.path, Roster(gallery)).gallery = gallery
        tracker, entries = following[1], {}
        tracker.update(result)
        for visit in tracker.open:
            entry = entries[visit.number] = self._open.get(visit.number) or self._begin(source, gallery.path)
            entry.name, entry.best_score = visit.name, visit.score
            entry.seconds = visit.seen_s - visit.arrived_s
        self._open = entries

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

    def clear(self) -> None:
        self._following, self._rosters = None, {}
        self.entries.clear()

    def export_csv(self, path: str | Path) -> None:
        with private_file(Path(path)) as draft:
            draft.write_bytes(HEADER + Layout().rows(*self.entries))

    def _begin(self, source: str, gallery: Path) -> Entry:
        self.entries.append(entry := Entry(datetime.now().astimezone(), source, gallery=gallery))
        return entry
