"""Keeps every frame that it is given, on a thread of its own, and counts those that it could not keep."""

import errno
import math
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Full, Queue

from sensors.errors import RecordingError, one_line
from sensors.files.writers.formats import open_writer
from sensors.frame import DepthFrame
from sensors.source import DEFAULT_FRAME_PERIOD_S

_BACKLOG_FRAMES = 90
"""Rides out three seconds of a busy disk, and is still written in well under two when closing."""


@dataclass(frozen=True)
class RecordingStatus:
    path: Path
    kept: int = 0
    dropped: int = 0
    duration_s: float = 0.0
    error: str = ""
    """Why recording has stopped by itself, with the remedy. What was kept until then still plays."""


class Recorder:
    """Writes an `.mkv`, or a folder of PNGs for a path without that ending.

    A path that is taken or cannot be written raises RecordingError at once. Nothing on disk changes before
    the first frame. Later failures show in `status.error`.
    """

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        self._writer = open_writer(path, overwrite)
        self._written = RecordingStatus(path)
        self._lost = 0
        self._closed = False
        self._lock = threading.Lock()
        self._backlog: Queue[DepthFrame | None] = Queue(_BACKLOG_FRAMES)
        self._thread = threading.Thread(target=self._write_backlog, name="recorder", daemon=True)
        self._thread.start()

    @property
    def status(self) -> RecordingStatus:
        written = self._written
        return replace(written, dropped=written.dropped + self._lost)

    def add(self, frame: DepthFrame, wait: bool = False) -> None:
        """A camera cannot wait for a slow disk, so unless `wait` is set the frame is dropped and counted."""
        with self._lock:
            if self._closed:
                return
            try:
                self._backlog.put(frame, block=wait)
            except Full:
                self._lost += 1

    def count_dropped(self, frames: int) -> None:
        """Count frames that were lost before they got here."""
        with self._lock:
            self._lost += frames

    def close(self) -> RecordingStatus:
        """Write what is waiting and finish the file."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._backlog.put(None)
        self._thread.join()
        return self.status

    def _write_backlog(self) -> None:
        first_s, last_s, shift_s = math.inf, -math.inf, 0.0
        while (frame := self._backlog.get()) is not None:
            if frame.timestamp_s + shift_s < last_s:
                # The source has jumped back, as on a seek, but time in a recording only goes forward.
                shift_s = last_s + DEFAULT_FRAME_PERIOD_S - frame.timestamp_s
            last_s = frame.timestamp_s + shift_s
            first_s = min(first_s, last_s)
            self._write(replace(frame, timestamp_s=last_s), last_s - first_s)
        try:
            self._writer.close()
        except Exception as error:  # FFmpeg's errors too, without importing it for a folder
            self._fail(error)

    def _write(self, frame: DepthFrame, duration_s: float) -> None:
        before, lost = self._written, 0
        if not before.error:
            try:
                self._writer.write(frame)
            except Exception as error:  # a dead thread would leave `add` and `close` waiting for ever
                lost = min(self._writer.frames_held, before.kept) if isinstance(error, OSError) else 0
                self._fail(error)
            else:
                self._written = replace(before, kept=before.kept + 1, duration_s=duration_s)
                return
        self._written = replace(self._written, kept=before.kept - lost, dropped=before.dropped + lost + 1)

    def _fail(self, error: Exception) -> None:
        path = self._written.path
        if isinstance(error, RecordingError):
            message = str(error)
        elif getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message = f"{path}: the disk is full, so recording stopped; free some space or use another disk"
        else:
            message = f"{path}: cannot be written ({one_line(error)}), so recording stopped; use another disk"
        self._written = replace(self._written, error=self._written.error or message)
