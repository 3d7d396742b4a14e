"""What we use of kinect-next 3.0, with its signatures and defaults, and the SDK's mirror image."""

import math
import time
from collections import namedtuple
from enum import IntFlag
from types import SimpleNamespace

from sensors.files.calibration import Calibration
from tests.sensors.rig import Rig

__version__ = "3.0.0"
rig = Rig.in_child()

StreamType = IntFlag("StreamType", "COLOR INFRARED LONG_EXPOSURE_INFRARED DEPTH BODY_INDEX BODY AUDIO")
Point2D, Vector3 = namedtuple("Point2D", "x y"), namedtuple("Vector3", "x y z")


class KinectError(Exception):
    pass


class KinectNotAvailableError(KinectError):
    pass


class KinectTimeoutError(KinectError):
    pass


class COMOperationError(KinectError):
    pass


class CoordinateMapper:
    calibrated = False

    def map_depth_point_to_camera_space(self, point, depth_mm):
        """Metres, x to the camera's left and y up."""
        if not self.calibrated:
            return Vector3(-math.inf, -math.inf, -math.inf)
        lens = Calibration.from_json(rig.get("calibration")).intrinsics
        x, y, z = lens.rays([lens.width - 1 - point.x, point.y]) * depth_mm / 1000
        return Vector3(-float(x), -float(y), float(z))


class KinectSensor:
    def __init__(self, streams=StreamType.COLOR | StreamType.DEPTH | StreamType.BODY, *, auto_open=True):
        if rig.get("missing_sdk") == "kinect2":
            raise KinectNotAvailableError("Kinect20.dll could not be loaded.")
        rig.note("streams", streams.name)
        self.mapper, self._number = CoordinateMapper(), 0

    @property
    def is_available(self):
        return rig.get("plugged") == "kinect2"

    def wait_for_frames(self, timeout_ms=5000):
        if rig.get("stalled") or not self.is_available:
            time.sleep(min(timeout_ms / 1000, 0.2))
            raise KinectTimeoutError(f"Timed out waiting for a frame ({timeout_ms} ms).")
        time.sleep(1 / 30)
        frames, self._number = rig.frames(), self._number + 1
        # The camera's calibration reaches the runtime a moment after its first frames.
        self.mapper.calibrated = self._number > 1
        depth = SimpleNamespace(
            data=frames[self._number % len(frames), :, ::-1].copy(),
            relative_time_ns=self._number * 33_333_300,
        )
        return SimpleNamespace(depth=None if self._number in rig.get("skip", ()) else depth)

    def close(self):
        rig.note("stopped")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()
