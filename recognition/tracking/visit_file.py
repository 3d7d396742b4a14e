"""The log of `watch`: a CSV file that others may open, save again or move while it grows."""

import errno
import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from io import FileIO
from pathlib import Path

from recognition.gallery.gallery import Gallery
from recognition.gallery.roster import Roster
from recognition.tracking.visit_rows import COLUMNS, HEADER, START_BYTES, Entry, Layout
from recognition.tracking.visit_table import drop_old_visits, locked
from recognition.tracking.visits import Event, EventKind
from sensors.errors import DepthFaceError
from sensors.private_file import private_file

# A log that cannot be written is tried again this often.
RETRY_S = 1.0
# Old rows are dropped this often.
PRUNE_S = 3600.0
# So much of a log's end is searched for the row of an open visit.
_END_BYTES = 1 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_log = logging.getLogger(__name__)


class VisitFile:
    """A visit's row is on the disk from its arrival, and is completed in place.

    While the file cannot be written, the rows wait in memory.
    """

    def __init__(self, path: Path, keep_days: float | None = None) -> None:
        """Refuses a path that no waiting would mend."""
        self._path, self._keep_days = path, keep_days
        self._arrivals: dict[int, datetime] = {}
        """Of the open visits. This and the next two are by visit."""
        self._written: dict[int, Entry] = {}
        self._waiting: dict[int, Entry] = {}
        self._failed_at_s: float | None = None
        self._prune_at_s = time.monotonic()
        self._rosters: dict[Path, Roster] = {}
        try:
            self._write()
        except OSError as error:
            # On Windows a spreadsheet locks the file that it has open.
            is_open = isinstance(error, PermissionError) and os.access(path, os.W_OK)
            if not (is_open or error.errno in _NO_ROOM):
                raise DepthFaceError(
                    f"Cannot write {path}: {error.strerror}; choose another place."
                ) from error
            self._flush()
        self._prune()

    def recording(self, events: Iterable[Event], gallery: Gallery | None = None) -> Iterator[Event]:
        """Whoever is not in `gallery` when their row is written, such as a guest, counts as a stranger."""
        home = gallery.path if gallery else None
        if gallery and gallery.path not in self._rosters:
            self._rosters[gallery.path] = Roster(gallery)
        for event in events:
            if event.visit is not None:
                first_seen, seconds = self._arrivals.setdefault(event.visit, event.time), event.seconds or 0.0
                self._waiting[event.visit] = Entry(
                    first_seen, event.source, event.name, event.score, seconds, home
                )
                if event.kind is EventKind.LEFT:
                    del self._arrivals[event.visit]
                self._flush()
            yield event

    def retry(self) -> None:
        """Cheap enough to call for each frame."""
        if self._failed_at_s is not None and time.monotonic() >= self._failed_at_s + RETRY_S:
            self._flush()
        self._prune()

    def close(self) -> None:
        """Rows that the log still does not take go to a file beside it, or else into warnings."""
        if self._waiting:
            self._flush()
        if not self._waiting:
            return
        spare = self._path.with_stem(f"{self._path.stem}-{datetime.now():%Y%m%d-%H%M%S}")
        self._follow_galleries()
        rows = Layout().rows(*self._waiting.values())
        try:
            with private_file(spare) as draft:
                draft.write_bytes(HEADER + rows)
        except DepthFaceError as error:
            for row in rows.decode().splitlines():
                _log.warning("Not in the log: %s", row)
            raise DepthFaceError(f"{self._path} lacks the visits above; add them to it by hand.") from error
        _log.warning("The visits that %s could not take are in %s.", self._path, spare)

    def _prune(self) -> None:
        if self._keep_days and time.monotonic() >= self._prune_at_s:
            self._prune_at_s = time.monotonic() + PRUNE_S
            try:
                if os.path.exists(self._path):  # noqa: PTH110 - unlike Path, it never raises
                    drop_old_visits(self._path, self._keep_days)
            except DepthFaceError as error:
                _log.warning("Old visits stay in the log for another hour: %s", error)

    def _follow_galleries(self) -> None:
        """Done under the log's lock, so that no row of a removed person is written after their erasure."""
        for path, roster in self._rosters.items():
            changes = roster.changes()
            for entry in self._waiting.values():
                if entry.gallery == path and entry.name and entry.name not in roster:
                    entry.name = changes.get(entry.name)
                    entry.best_score = entry.best_score if entry.name else None

    def _flush(self) -> None:
        try:
            self._write()
            self._failed_at_s = None
        except (OSError, DepthFaceError) as error:
            if self._failed_at_s is None:
                cause = (
                    f"Cannot write {self._path}: {error.strerror}." if isinstance(error, OSError) else error
                )
                _log.warning("%s The visits are kept, and written as soon as that is possible.", cause)
            self._failed_at_s = time.monotonic()

    def _write(self) -> None:
        with locked(self._path), self._opened() as file:
            self._follow_galleries()
            layout = self._layout_of(file)
            with suppress(PermissionError):  # another user's file, or a file system without modes
                self._path.chmod(0o600)
            line_end = layout.line_end.encode(layout.encoding)
            if self._waiting and _end_of(file, len(line_end)) != line_end:
                _append(file, line_end)  # a power cut may have left half a row
            for visit, entry in list(self._waiting.items()):
                row, earlier = layout.rows(entry), self._written.get(visit)
                if not (earlier and _replace(file, line_end + layout.rows(earlier), line_end + row)):
                    _append(file, row)
                self._written[visit] = self._waiting.pop(visit)
                if visit not in self._arrivals:
                    del self._written[visit]
            os.fsync(file.fileno())

    def _opened(self) -> FileIO:
        if self._path.exists() and not self._path.is_file():
            raise DepthFaceError(f"{self._path} is not an ordinary file; choose another name for the log.")
        return FileIO(self._path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))

    def _layout_of(self, file: FileIO) -> Layout:
        """A blank file gets the header. An editor may have left a byte order mark and a line end in it."""
        start = file.read(START_BYTES)
        if len(start) < len(HEADER) and not start.decode("utf-8-sig", "replace").strip():
            file.truncate(0)
            _append(file, start := HEADER)
        if layout := Layout.of(start):
            return layout
        raise DepthFaceError(
            f"{self._path} is not a log of visits, so it is left alone; name a new file, or restore the "
            f"header {','.join(COLUMNS)}."
        )


def _end_of(file: FileIO, size_bytes: int) -> bytes:
    file.seek(max(file.seek(0, os.SEEK_END) - size_bytes, 0))
    return file.readall()


def _append(file: FileIO, data: bytes) -> None:
    """All of it, or on a full disk nothing."""
    size = file.seek(0, os.SEEK_END)
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        file.truncate(size)
        raise


def _replace(file: FileIO, old: bytes, new: bytes) -> bool:
    """Returns whether `old` was found. The file grows first, so that a full disk harms no later row."""
    _, found, later = _end_of(file, _END_BYTES).rpartition(old)
    if found:
        offset = file.tell() - len(old + later)
        _append(file, b" " * (len(new) - len(old)))
        file.seek(offset)
        file.write(new + later)
        file.truncate()
    return bool(found)
