"""What live RealSense cameras and their recordings share: the SDK, and its frames as ours."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from sensors.camera_limits import CameraLimits
from sensors.errors import CameraError, CameraProblem, one_line
from sensors.files.calibration import Calibration
from sensors.lens import Intrinsics, fit_distortion, pixel_grid

ETHERNET_VARIABLE = "DEPTHFACE_ETHERNET"
"""Set to 1, it lets the SDK use the network, which nothing else in the program does."""
_NEAR_LIMITS_MM = {"SR300": 200.0, "L500": 250.0}
"""From the data sheets of the product lines that are not stereo."""
_NO_WHEEL = "build librealsense with -DBUILD_PYTHON_BINDINGS=ON"


def import_sdk() -> ModuleType:
    # Forbids the upload of the SDK's usage report, whatever was agreed to in realsense-viewer.
    os.environ["RS2_RUM_CLOUD_ENABLED"] = "0"
    try:
        import pyrealsense2
    except ImportError as error:
        if "libusb" in str(error):
            remedy = "run: sudo apt-get install libusb-1.0-0"
        elif sys.platform == "darwin":
            remedy = f"it has no macOS wheel, so {_NO_WHEEL}"
        else:
            remedy = (
                f"if it has no wheel for this Python, use Python 3.12 or {_NO_WHEEL}; "
                f'else run: "{sys.executable}" -m pip install pyrealsense2'
            )
        raise CameraError(
            CameraProblem.NO_SDK, f"The RealSense SDK does not load ({one_line(error)}); {remedy}"
        ) from error
    return pyrealsense2


def open_context(live: bool = False) -> Any:
    """Cameras on Ethernet are found by DDS, which announces this computer to the local network.

    On or off, it is stated here, since other programs switch it on in the SDK's own configuration file.
    """
    rs = import_sdk()
    ethernet = live and os.environ.get(ETHERNET_VARIABLE) == "1"
    try:
        return rs.context(json.dumps({"dds": {"enabled": ethernet}}))
    except TypeError:  # 2.54, which an SR300 or L515 needs, has neither settings nor DDS
        return rs.context()


def device_info(device: Any, key: str) -> str:
    """Empty if the device, or this version of the SDK, lacks it."""
    info = getattr(import_sdk().camera_info, key, None)
    return device.get_info(info) if info is not None and device.supports(info) else ""


def depth_profiles(device: Any) -> tuple[Any, list[Any]]:
    """The sensor that measures depth and its 16-bit modes, or None and no modes."""
    rs = import_sdk()
    for sensor in device.query_sensors():
        profiles = [
            profile.as_video_stream_profile()
            for profile in sensor.get_stream_profiles()
            if profile.stream_type() == rs.stream.depth and profile.format() == rs.format.z16
        ]
        if profiles:
            return sensor, profiles
    return None, []


def ask_calibration(device: Any, sensor: Any, profile: Any) -> Calibration:
    # `get_depth_scale` remembers the unit from before a preset reset it, where the option asks the camera.
    units = import_sdk().option.depth_units
    unit_m = (
        sensor.get_option(units) if sensor.supports(units) else sensor.as_depth_sensor().get_depth_scale()
    )
    # The SDK's float32 would make a millimetre 1.0000000475.
    unit_mm = float(f"{unit_m * 1000:.6g}")
    intrinsics, baseline = to_intrinsics(profile.get_intrinsics()), import_sdk().option.stereo_baseline
    if sensor.supports(baseline) and (baseline_mm := abs(sensor.get_option(baseline))):
        limits = CameraLimits.stereo(intrinsics.fx, baseline_mm)
    else:
        limits = CameraLimits(_NEAR_LIMITS_MM.get(device_info(device, "product_line"), 0.0))
    return Calibration(intrinsics, unit_mm, device_info(device, "name"), limits)


def depth_view(frame: Any) -> np.ndarray:
    """The SDK's own buffer. Keep only a DepthFrame's copy: the stream stalls when it runs out of buffers."""
    return np.asarray(frame.get_data(), np.uint16)


def to_intrinsics(stated: Any) -> Intrinsics:
    """The SDK has several lens models, so OpenCV's is fitted to the rays that it gives."""
    pinhole = Intrinsics(stated.width, stated.height, stated.fx, stated.fy, stated.ppx, stated.ppy)
    if not any(stated.coeffs):
        return pinhole
    pixels, deproject = pixel_grid(stated.width, stated.height), import_sdk().rs2_deproject_pixel_to_point
    return fit_distortion(pinhole, pixels, np.array([deproject(stated, list(at), 1.0)[:2] for at in pixels]))


class ExposureMeter:
    """Points the auto-exposure at a face, which a window behind it would leave too dark to match.

    To the SDK this is one firmware command that stores nothing. Cameras refuse it now and then, mostly
    just after they start, and then go on as before.
    """

    def __init__(self, sensor: Any, width: int, height: int) -> None:
        self._sensor, self._size = sensor, (width, height)
        self._asked: Sequence[int] | None = ()

    def aim(self, box: Sequence[int] | None) -> None:
        """None stands for the camera's own region: all but a margin of an eighth."""
        if box is self._asked:
            return
        self._asked, (width, height) = box, self._size
        left, top, across, down = box or (width // 8, height // 8, width * 3 // 4, height * 3 // 4)
        region = import_sdk().region_of_interest()
        region.min_x, region.max_x = max(left, 0), min(left + across, width) - 1
        region.min_y, region.max_y = max(top, 0), min(top + down, height) - 1
        with suppress(RuntimeError):
            if self._sensor.is_roi_sensor():
                self._sensor.as_roi_sensor().set_region_of_interest(region)
