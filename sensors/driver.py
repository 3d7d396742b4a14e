"""The thread that runs a source for a window, so that no camera or disk can hold the window up."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sensors.errors import CameraError, CameraProblem, DepthFaceError, one_line
from sensors.files.playback import Playback
from sensors.frame import DepthFrame
from sensors.recorder import Recorder, RecordingStatus
from sensors.source import DepthSource

_CLOSE_WAIT_S = 1.0


class SourceState(StrEnum):
    CONNECTING = "connecting"
    STREAMING = "streaming"
    PAUSED = "paused"
    ENDED = "ended"
    WAITING = "waiting"
    """The camera has a problem, and is tried again and again."""
    FAILED = "failed"
    """Trying again would not help."""


@dataclass(frozen=True)
class DriverStatus:
    state: SourceState
    message: str = ""
    """The cause and remedy when waiting or failed, and for a recording with a damaged part."""
    problem: CameraProblem | None = None
    name: str = ""
    live: bool = False
    position_s: float = 0.0
    duration_s: float | None = None
    """None unless the source is stored, and so can be paused, stepped and sought."""


class Driver:
    """Starts at once. No method waits for the source.

    `open_source`, `on_frame` and `on_status` run on the driver's thread, and the last two must be quick.
    Polling `newest_frame` and `status` does as well as the callbacks.
    """

    def __init__(
        self,
        open_source: Callable[[], DepthSource],
        on_frame: Callable[[DepthFrame], None] = lambda frame: None,
        on_status: Callable[[DriverStatus], None] = lambda status: None,
        retry_s: float = 1.0,
    ) -> None:
        self.status = DriverStatus(SourceState.CONNECTING)
        self.newest_frame: DepthFrame | None = None
        self._open_source, self._on_frame, self._on_status = open_source, on_frame, on_status
        self._retry_s = retry_s
        self._source: DepthSource | None = None
        self._playback: Playback | None = None
        self._recorder: Recorder | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="driver", daemon=True)
        self._thread.start()

    def pause(self) -> None:
        if playback := self._playback:
            playback.pause()

    def resume(self) -> None:
        """Play on, or from the start if the end was reached."""
        if playback := self._playback:
            playback.resume()

    def step(self, forward: bool = True) -> None:
        """Pause, and show the next frame or the one before."""
        if playback := self._playback:
            playback.step(forward)

    def seek(self, position_s: float) -> None:
        if playback := self._playback:
            playback.seek(position_s)

    def meter_on(self, box: tuple[int, int, int, int] | None) -> None:
        if source := self._source:
            source.meter_on(box)

    @property
    def recording(self) -> RecordingStatus | None:
        """The recording in progress. If it has an `error`, show that and call `stop_recording`."""
        return recorder.status if (recorder := self._recorder) else None

    def start_recording(self, path: Path, overwrite: bool = False) -> None:
        """Keep every frame from now on, across reconnections. Raises RecordingError for an unusable path."""
        self.stop_recording()
        self._recorder = Recorder(path, overwrite)

    def stop_recording(self) -> RecordingStatus | None:
        recorder, self._recorder = self._recorder, None
        return recorder.close() if recorder else None

    def close(self) -> None:
        """Finish any recording and let go of the source, in under two seconds whatever the source does."""
        self._closing.set()
        if playback := self._playback:
            playback.stop()
        if source := self._source:
            source.interrupt()
        self.stop_recording()
        self._thread.join(_CLOSE_WAIT_S)

    def _run(self) -> None:
        try:
            while not (self._closing.is_set() or self._run_once()):
                self._closing.wait(self._retry_s)
        except DepthFaceError as error:
            self._report(SourceState.FAILED, str(error))
        except Exception as error:
            logging.getLogger(__name__).exception("The source failed")
            self._report(SourceState.FAILED, f"The source failed ({one_line(error)}); open it again")
        # Both point back at this driver, so their file and frames would wait for a garbage collection.
        self._source = self._playback = None

    def _run_once(self) -> bool:
        """False if a camera should be tried again."""
        try:
            with self._open_source() as source:
                self._source = source
                (self._stream if source.live else self._play)(source)
        except CameraError as error:
            if self._source and not self._source.live:
                raise
            self._report_problem(error)
            return False
        return True

    def _report_problem(self, error: CameraError) -> None:
        self._report(SourceState.WAITING, str(error), error.problem)

    def _stream(self, source: DepthSource) -> None:
        source.on_problem = self._report_problem
        if not self._closing.is_set():
            self._deliver(source, source, lambda: self._report(SourceState.STREAMING))
        self._report(SourceState.ENDED)

    def _play(self, source: DepthSource) -> None:
        self._playback = playback = Playback(source, self._report_playback)
        if not self._closing.is_set():
            self._deliver(source, playback.frames(), lambda: None)

    def _deliver(self, source: DepthSource, frames: Iterable[DepthFrame], report: Callable[[], None]) -> None:
        dropped = 0
        for frame in frames:
            if self._closing.is_set():
                break
            newly_dropped = source.dropped - dropped
            dropped += newly_dropped
            if recorder := self._recorder:
                recorder.count_dropped(newly_dropped)
                recorder.add(frame, wait=not source.live)
            self.newest_frame = frame
            report()
            self._on_frame(frame)

    def _report_playback(self) -> None:
        playback = self._playback
        assert playback
        if playback.ended:
            failed = playback.error and self.newest_frame is None
            state = SourceState.FAILED if failed else SourceState.ENDED
        else:
            state = SourceState.PAUSED if playback.paused else SourceState.STREAMING
        self._report(state, playback.error)

    def _report(self, state: SourceState, message: str = "", problem: CameraProblem | None = None) -> None:
        source, playback = self._source, self._playback
        status = DriverStatus(
            state,
            message,
            problem,
            name=source.name if source else "",
            live=bool(source and source.live),
            position_s=playback.position_s if playback else 0.0,
            duration_s=playback.duration_s if playback else None,
        )
        if status != self.status and not self._closing.is_set():
            self.status = status
            self._on_status(status)
