"""A live camera, as seen from outside its SDK's process."""

import re
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from sensors.cameras.sdk_process.parent import SdkProcess
from sensors.errors import CameraError
from sensors.frame import DepthFrame
from sensors.source import DepthSource

CAMERA_SPEC = re.compile(r"(realsense|kinect)(?::([^@]*)(?:@(.+))?)?")
"""The kind, which camera of that kind, and the depth mode."""
REPLUG = "unplug the camera and plug it in again, straight into a USB 3 port"
_START_S = 20.0
"""A Kinect loads its depth engine for several seconds before the first frame."""
_SILENCE_S = 4.0
"""Longer than a back end waits for a frame, so that it can say why none came, unless it hangs."""
_RECOVERY_S = 15.0
"""Time for a restart, a hardware reset, and the camera's return to the bus."""
_RETRY_S = 0.5


class Camera(DepthSource):
    """Problems before the first frame are raised. Later ones are raised only if restarting does not help."""

    live = True

    def __init__(self, spec: str) -> None:
        parts = CAMERA_SPEC.fullmatch(spec)
        assert parts
        self.name = spec
        self.mode = self.link = ""
        """What the camera is running in, and its USB link where known; set with the first frame."""
        self._job = (parts[1], "stream", parts[2] or "", parts[3] or "")
        self._process: SdkProcess | None = None
        self._interrupted = threading.Event()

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
