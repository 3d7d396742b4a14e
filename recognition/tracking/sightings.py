"""The log of who was seen when. It lives in memory until it is exported."""

import csv
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from recognition.face import Status
from recognition.gallery.names import UNKNOWN_LABEL
from recognition.tracking.identifier import FrameResult
from recognition.tracking.template import STEADY_FRAMES
from sensors.private_file import private_file

MAX_SIGHTINGS = 10_000
# Someone who is named again within this time only looked away.
SAME_VISIT = timedelta(seconds=5)
# A track that is unknown for fewer frames may be someone enrolled whose name is still to come.
STRANGER_FRAMES = 3 * STEADY_FRAMES


@dataclass(eq=False)
class Sighting:
    name: str | None
    """None for a stranger."""
    source: str
    first_seen: datetime
    last_seen: datetime
    best_score: float | None
    """None for a stranger."""


class SightingLog:
    def __init__(self) -> None:
        self.sightings: deque[Sighting] = deque(maxlen=MAX_SIGHTINGS)
        """Oldest first."""
        self._open: dict[tuple[str, str | int], Sighting] = {}

    def add(self, result: FrameResult, source: str, when: datetime | None = None) -> None:
        when = when or datetime.now().astimezone()
        self._open = {key: seen for key, seen in self._open.items() if when - seen.last_seen <= SAME_VISIT}
        for face in result.faces:
            if face.name is None and (
                face.status is not Status.UNKNOWN or face.pooled_frames < STRANGER_FRAMES
            ):
                continue
            score = face.candidates[0].score if face.name else None
            key = (source, face.name or face.track)
            if key not in self._open:
                self._open[key] = Sighting(face.name, source, when, when, score)
                self.sightings.append(self._open[key])
            sighting = self._open[key]
            sighting.last_seen = when
            if score is not None and sighting.best_score is not None:
                sighting.best_score = max(score, sighting.best_score)

    def clear(self) -> None:
        self.sightings.clear()
        self._open = {}

    def export_csv(self, path: str | Path) -> None:
        # Without the byte order mark Excel garbles accents.
        with private_file(Path(path)) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
            writer = csv.writer(file)
            writer.writerow(["name", "first_seen", "last_seen", "best_score", "source"])
            for seen in list(self.sightings):
                times = [time.isoformat(timespec="seconds") for time in (seen.first_seen, seen.last_seen)]
                score = "" if seen.best_score is None else f"{seen.best_score:.3f}"
                writer.writerow([_as_text(seen.name or UNKNOWN_LABEL), *times, score, _as_text(seen.source)])


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    text = cell.encode(errors="backslashreplace").decode()
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
