"""A live camera, as seen from outside its SDK's process."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from sensors.cameras.family import REPLUG
from sensors.cameras.registry import CAMERA_SPEC
from sensors.cameras.sdk_process.parent import SdkProcess
from sensors.errors import CameraError
from sensors.frame import DepthFrame
from sensors.source import DepthSource

_START_S = 25.0
"""A Kinect loads its depth engine for several seconds, and on Windows a busy RealSense is silent for 15."""
_SILENCE_S = 4.0
"""Longer than a back end waits for a frame, so that it can say why none came, unless it hangs."""
_RECOVERY_S = 15.0
"""Time for a restart, a hardware reset, and the camera's return to the bus."""
_RETRY_S = 0.5
_METERING_PERIOD_S = 1.0
"""Each change is a command to the camera's firmware, and its exposure then takes a moment to settle."""


class Camera(DepthSource):
    """Problems before the first frame are raised. Later ones are raised only if restarting does not help."""

    live = True

    def __init__(self, spec: str) -> None:
        parts = CAMERA_SPEC.fullmatch(spec)
        assert parts
        self.name = spec
        self.mode = self.link = ""
        """What the camera is running in, and its USB link where known; set with the first frame."""
        self._job = ("registry", "stream", parts[1], parts[2] or "", parts[3] or "")
        self._process: SdkProcess | None = None
        self._interrupted = threading.Event()
        self._metered_s = 0.0

    def __iter__(self) -> Iterator[DepthFrame]:
        give_up_s = 0.0
        while not self._interrupted.is_set():
            try:
                for frame in self._run_once():
                    yield frame
                    give_up_s = time.monotonic() + _RECOVERY_S
                return
            except CameraError as error:
                if time.monotonic() > give_up_s:
                    raise
                self.on_problem(error)
            self._interrupted.wait(_RETRY_S)

    def meter_on(self, box: tuple[int, int, int, int] | None) -> None:
        if (process := self._process) and time.monotonic() > self._metered_s + _METERING_PERIOD_S:
            self._metered_s = time.monotonic()
            process.wish({"metering_box": box})

    def interrupt(self) -> None:
        self._interrupted.set()
        if process := self._process:
            process.interrupt()

    def close(self) -> None:
        self._interrupted.set()
        if process := self._process:
            process.close()

    def _run_once(self) -> Iterator[DepthFrame]:
        last_number, clock_offset_s, last_s = None, 0.0, 0.0
        with SdkProcess(self.name, REPLUG, self._job, live=True) as self._process:
            timeout_s = _START_S
            while not self._interrupted.is_set() and (message := self._process.receive(timeout_s)):
                frame, number, timeout_s = message.frame, message.fields["number"], _SILENCE_S
                assert frame
                self.mode, self.link = message.fields["mode"], message.fields["link"]
                if last_number is not None:
                    self.dropped += max(number - last_number - 1, 0)
                # The camera's clock spaces frames best, but it restarts and jumps; ours keeps them in order.
                if last_number is None or not 0 < frame.timestamp_s + clock_offset_s - last_s < _RECOVERY_S:
                    clock_offset_s = max(time.monotonic(), last_s) - frame.timestamp_s
                last_number, last_s = number, frame.timestamp_s + clock_offset_s
                yield replace(frame, timestamp_s=last_s, origin=self.name)
