"""What we use of pyk4a 1.5, with its signatures, its defaults and its errors without text."""

import time
from enum import IntEnum
from pathlib import Path
from types import SimpleNamespace

from tests.sensors.rig import Rig

rig = Rig.in_child()
if rig.get("missing_sdk") == "kinect":
    raise ImportError("Cannot import k4a_module. Make sure `libk4a.so` can be found.")

FPS = IntEnum("FPS", "FPS_5 FPS_15 FPS_30", start=0)
ColorResolution = IntEnum("ColorResolution", "OFF RES_720P", start=0)
DepthMode = IntEnum(
    "DepthMode", "OFF NFOV_2X2BINNED NFOV_UNBINNED WFOV_2X2BINNED WFOV_UNBINNED PASSIVE_IR", start=0
)


class K4AException(Exception):
    pass


class K4ATimeoutException(K4AException):
    pass


def connected_device_count():
    rig.misbehave("while_counting")
    return int(rig.get("plugged") == "kinect")


class Config:
    def __init__(
        self,
        color_resolution=ColorResolution.RES_720P,
        color_format=3,
        depth_mode=DepthMode.NFOV_UNBINNED,
        camera_fps=FPS.FPS_30,
        synchronized_images_only=True,
    ):
        self.color_resolution, self.depth_mode, self.camera_fps = color_resolution, depth_mode, camera_fps
        self.synchronized_images_only = synchronized_images_only


class PyK4A:
    def __init__(self, config=None, device_id=0, thread_safe=True):
        self._config, self._device_id = config or Config(), device_id
        self.opened = self.is_running = False
        rig.note("thread_safe", thread_safe)

    def open(self):
        rig.misbehave("while_opening")
        if self.opened or self._device_id >= connected_device_count() or rig.get("busy"):
            raise K4AException()
        self.opened = True

    @property
    def calibration_raw(self):
        if not self.opened:
            raise K4AException("Device is not opened")
        # Orbbec's libk4a gives nothing for a camera in use, and else a text without its end.
        stated = b"" if rig.get("femto_busy") else Path(rig.get("factory_calibration")).read_bytes()
        return (stated + bytes(rig.get("next_in_memory", []))).decode()

    def start(self):
        if not self.opened:
            self.open()
        config = self._config
        # libk4a's own checks of a configuration.
        nothing_to_synchronize = config.synchronized_images_only and not config.color_resolution
        too_fast = config.depth_mode == DepthMode.WFOV_UNBINNED and config.camera_fps == FPS.FPS_30
        if nothing_to_synchronize or too_fast or rig.get("refuse_start"):
            raise K4AException()
        rig.note("started", [config.color_resolution.name, config.depth_mode.name, config.camera_fps.name])
        self._frames, self._number, self.is_running = rig.frames(), 0, True
        self._period_s = 1 / int(config.camera_fps.name.removeprefix("FPS_"))

    def stop(self):
        rig.misbehave("while_stopping")
        self.opened = self.is_running = False
        rig.note("stopped")

    def get_capture(self, timeout=-1):
        if not (self.is_running and connected_device_count()):
            raise K4AException()
        if rig.get("stalled"):
            time.sleep(3600 if timeout < 0 else timeout / 1000)
            raise K4ATimeoutException()
        if self._number:
            rig.misbehave("while_streaming")
        time.sleep(self._period_s)
        self._number += 1
        # A capture may come without its depth image.
        depth = (
            None if self._number in rig.get("skip", ()) else self._frames[self._number % len(self._frames)]
        )
        return SimpleNamespace(depth=depth, depth_timestamp_usec=round(self._number * self._period_s * 1e6))
