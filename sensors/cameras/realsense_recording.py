"""RealSense `.bag` and `.db3` recordings, read by the SDK in its own process."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from queue import Empty, Queue
from tempfile import TemporaryDirectory

from sensors.cameras.realsense_sdk import ask_calibration, depth_profiles, depth_view, import_sdk
from sensors.cameras.sdk_process.parent import SdkProcess
from sensors.cameras.sdk_process.wire import Message
from sensors.errors import SourceError, one_line
from sensors.frame import DepthFrame
from sensors.source import DepthSource

_REMEDY = "copy the file again, or mend it with `rosbag reindex`"
_SEEK_EARLY_S = 0.2
"""A file is indexed by when frames were stored, which wanders about when they were measured."""
_POLL_S = 0.05
_ANSWER_S = 120.0
"""The SDK reads a bag's whole index before the first frame."""


class RealSenseRecording(DepthSource):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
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
                self.name, _REMEDY, ("realsense_recording", "play", str(path), self.name, str(position_s))
            ) as process,
        ):
            self._process = process
            while (message := process.receive(_ANSWER_S)) and (frame := message.frame):
                if self._timeline_s is None:
                    self._timeline_s = frame.timestamp_s, frame.timestamp_s + message.fields["duration_s"]
                yield frame


@contextmanager
def _lower_case_ending(path: Path) -> Iterator[Path]:
    """The SDK chooses its reader by the ending, and takes `.DB3` for a bag."""
    lower = path.with_suffix(path.suffix.lower())
    if lower.exists() and lower.samefile(path):
        yield lower
        return
    with TemporaryDirectory() as folder:
        link = Path(folder, lower.name)
        link.symlink_to(path.absolute())
        yield link


def play(path: str, name: str, position_s: str) -> Iterator[Message]:
    """Every depth frame once. The pipeline would drop some, and repeat others when there is colour too."""
    rs = import_sdk()
    context = rs.context()
    try:
        device = context.load_device(path)
    except RuntimeError as error:
        raise SourceError(
            f"{name}: damaged, cut short or not a RealSense recording ({one_line(error)}); {_REMEDY}"
        ) from error
    sensor, profiles = depth_profiles(device)
    if not profiles:
        raise SourceError(f"{name}: holds no depth; record again with the depth stream switched on")
    calibration = ask_calibration(device, sensor, profiles[0])
    about = {"duration_s": device.get_duration().total_seconds()}
    # The SDK reads on only when the callback returns, so a full queue holds it back.
    arrived: Queue[tuple[int, DepthFrame]] = Queue(4)
    device.set_real_time(False)
    sensor.open(profiles[0])
    if float(position_s):
        device.seek(timedelta(seconds=float(position_s)))
    sensor.start(
        lambda frame: arrived.put(
            (
                frame.get_frame_number(),
                calibration.frame(depth_view(frame), frame.get_timestamp() / 1000, name),
            )
        )
    )
    last_number = None
    while True:
        try:
            number, frame = arrived.get(timeout=_POLL_S)
        except Empty:
            if device.current_status() == rs.playback_status.stopped and arrived.empty():
                break
            continue
        if number != last_number:
            yield Message(about, frame)
        last_number = number
    if last_number is None and not float(position_s):
        raise SourceError(f"{name}: holds no whole depth frame; {_REMEDY}")
