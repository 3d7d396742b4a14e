"""A recording, as seen from outside the process of the SDK that reads it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sensors.cameras.sdk_process.parent import SdkProcess
from sensors.frame import DepthFrame
from sensors.source import DepthSource

READERS = {".bag": "realsense", ".db3": "realsense", ".oni": "oni"}
"""The module here whose `play` yields a file's frames from a position on, with its `duration_s`."""
_SEEK_EARLY_S = 0.2
"""A file is indexed by when frames were stored, which wanders about when they were measured."""
_ANSWER_S = 120.0
"""The RealSense SDK reads a bag's whole index before the first frame."""


class SdkRecording(DepthSource):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._reader = f"recordings.{READERS[path.suffix.lower()]}"
        self._timeline_s: tuple[float, float] | None = None
        self._process: SdkProcess | None = None

    def __iter__(self) -> Iterator[DepthFrame]:
        return self._play(0.0)

    def timeline_s(self) -> tuple[float, float] | None:
        if self._timeline_s is None:
            next(self._play(0.0), None)
            self.close()
        return self._timeline_s

    def frames_from(self, timestamp_s: float) -> Iterator[DepthFrame]:
        start_s, _ = self.timeline_s() or (math.inf, 0)
        frames = self._play(max(timestamp_s - start_s - _SEEK_EARLY_S, 0.0))
        return (frame for frame in frames if frame.timestamp_s >= timestamp_s)

    def interrupt(self) -> None:
        if process := self._process:
            process.interrupt()

    def close(self) -> None:
        if process := self._process:
            process.close()

    def _play(self, position_s: float) -> Iterator[DepthFrame]:
        self.close()
        with (
            _lower_case_ending(Path(self.name)) as path,
            SdkProcess(
                self.name,
                "copy the file again",
                (self._reader, "play", str(path), self.name, str(position_s)),
            ) as process,
        ):
            self._process = process
            while (message := process.receive(_ANSWER_S)) and (frame := message.frame):
                if self._timeline_s is None:
                    self._timeline_s = frame.timestamp_s, frame.timestamp_s + message.fields["duration_s"]
                yield frame


@contextmanager
def _lower_case_ending(path: Path) -> Iterator[Path]:
    """The RealSense SDK chooses its reader by the ending, and takes `.DB3` for a bag."""
    lower = path.with_suffix(path.suffix.lower())
    if lower.exists() and lower.samefile(path):
        yield lower
        return
    with TemporaryDirectory() as folder:
        link = Path(folder, lower.name)
        link.symlink_to(path.absolute())
        yield link
