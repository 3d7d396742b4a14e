"""Who was seen when: in memory for the window, and appended to a CSV file for `watch`."""

import csv
import io
import os
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

from recognition.gallery.names import UNKNOWN_LABEL
from recognition.tracking.identifier import FrameResult, Identifier
from recognition.tracking.visits import Event, EventKind, VisitTracker
from sensors.errors import DepthFaceError
from sensors.private_file import private_file

MAX_ENTRIES = 10_000
# Without the byte order mark Excel garbles accents.
_HEADER = "name,first_seen,last_seen,best_score,source\r\n".encode("utf-8-sig")


@dataclass(eq=False)
class Entry:
    first_seen: datetime
    source: str
    name: str | None = None
    """None for a stranger, as is the score."""
    best_score: float | None = None
    seconds: float = 0.0

    def row(self, score_format: str = ".3f") -> bytes:
        ends = self.first_seen, self.first_seen + timedelta(seconds=self.seconds)
        times = [time.isoformat(timespec="seconds") for time in ends]
        score = "" if self.best_score is None else format(self.best_score, score_format)
        text = io.StringIO()
        csv.writer(text).writerow(
            [_as_text(self.name or UNKNOWN_LABEL), *times, score, _as_text(self.source)]
        )
        return text.getvalue().encode(errors="backslashreplace")


class VisitLog:
    """The newest visits, over any number of sources. It reaches the disk only when it is exported."""

    def __init__(self) -> None:
        self.entries: deque[Entry] = deque(maxlen=MAX_ENTRIES)
        """Oldest first."""
        self._following: tuple[weakref.ref[Identifier], VisitTracker] | None = None
        self._open: dict[int, Entry] = {}

    def add(self, result: FrameResult, source: str, identifier: Identifier) -> None:
        """Visits do not carry over to another identifier, which has tracks of its own."""
        following = self._following
        if following is None or following[0]() is not identifier:
            following = self._following = weakref.ref(identifier), VisitTracker(identifier.recognizer)
            self._open = {}
        tracker, entries = following[1], {}
        tracker.update(result)
        for visit in tracker.open:
            entry = entries[visit.number] = self._open.get(visit.number) or self._begin(source)
            entry.name, entry.best_score = visit.name, visit.score
            entry.seconds = visit.seen_s - visit.arrived_s
        self._open = entries

    def clear(self) -> None:
        self._following = None
        self.entries.clear()

    def export_csv(self, path: str | Path) -> None:
        with private_file(Path(path)) as draft:
            draft.write_bytes(_HEADER + b"".join(entry.row() for entry in list(self.entries)))

    def _begin(self, source: str) -> Entry:
        self.entries.append(entry := Entry(datetime.now().astimezone(), source))
        return entry


class VisitFile:
    """A visit's row is on the disk from its arrival, and is completed in place when it ends.

    The file is opened for each row, so it may be moved away meanwhile, as log rotation does.
    """

    # With leading zeros a better score takes the same bytes.
    _SCORE_FORMAT = "07.3f"

    def __init__(self, path: Path, source: str) -> None:
        self._path, self._source = path, source
        self._open: dict[int, tuple[Entry, int, bytes]] = {}
        """By visit: its entry, and the offset and bytes of its row."""
        self._append(b"")

    def recording(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if event.visit is not None:
                self._record(event.visit, event)
            yield event

    def _record(self, visit: int, event: Event) -> None:
        entry, offset, written = self._open.pop(visit, (Entry(event.time, self._source), 0, b""))
        entry.name, entry.best_score, entry.seconds = event.name, event.score, event.seconds or 0.0
        row = entry.row(self._SCORE_FORMAT)
        if not (written and self._replace(offset, written, row)):
            offset = self._append(row)
        if event.kind is not EventKind.LEFT:
            self._open[visit] = entry, offset, row

    def _append(self, row: bytes) -> int:
        """Returns the row's offset."""
        with self._opened("a+b") as file:
            if size := file.seek(0, os.SEEK_END):
                file.seek(size - 1)
            # A power cut may have left half a row.
            lead = _HEADER if not size else b"" if file.read(1) == b"\n" else b"\r\n"
            file.write(lead + row)
            file.flush()
            return file.tell() - len(row)

    def _replace(self, offset: int, old: bytes, new: bytes) -> bool:
        """Only the last row can change its length, as it does when the visit gains a name."""
        with self._opened("r+b") as file:
            file.seek(offset)
            if file.read(len(old) + (len(new) != len(old))) != old:
                return False
            file.seek(offset)
            file.write(new)
            if len(new) < len(old):
                file.truncate()
            return True

    @contextmanager
    def _opened(self, mode: str) -> Iterator[BinaryIO]:
        path = self._path
        try:
            if path.exists() and not path.is_file():
                raise DepthFaceError(f"{path} is not an ordinary file; choose another name for the log.")
            with open(
                path, mode, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600)
            ) as file:
                file.seek(0)
                if file.read(len(_HEADER)) not in (b"", _HEADER):
                    raise DepthFaceError(
                        f"{path} is not a log of visits, so it is left alone; name a new file."
                    )
                path.chmod(0o600)
                yield file  # type: ignore[misc]
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise DepthFaceError(f"Cannot write {path}: {error.strerror}; choose another place.") from error


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
