"""What live RealSense cameras and their recordings share: the SDK, and its frames as ours."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from sensors.errors import CameraError, CameraProblem, one_line
from sensors.files.calibration import Calibration
from sensors.lens import Intrinsics


def import_sdk() -> ModuleType:
    try:
        import pyrealsense2
    except ImportError as error:
        if "libusb" in str(error):
            remedy = "run: sudo apt-get install libusb-1.0-0"
        elif sys.platform == "darwin":
            remedy = "it has no macOS wheel, so build librealsense with -DBUILD_PYTHON_BINDINGS=ON"
        else:
            remedy = f'run: "{sys.executable}" -m pip install pyrealsense2'
        raise CameraError(
            CameraProblem.NO_SDK, f"The RealSense SDK does not load ({one_line(error)}); {remedy}"
        ) from error
    return pyrealsense2


def device_info(device: Any, key: str) -> str:
    info = getattr(import_sdk().camera_info, key)
    return device.get_info(info) if device.supports(info) else ""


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
    # The SDK's float32 would make a millimetre 1.0000000475.
    unit_mm = float(f"{sensor.as_depth_sensor().get_depth_scale() * 1000:.6g}")
    return Calibration(to_intrinsics(profile.get_intrinsics()), unit_mm, device_info(device, "name"))


def depth_view(frame: Any) -> np.ndarray:
    """The SDK's own buffer. Keep only a DepthFrame's copy: the stream stalls when it runs out of buffers."""
    return np.asarray(frame.get_data(), np.uint16)


def to_intrinsics(intrinsics: Any) -> Intrinsics:
    distortion = _fit_distortion(intrinsics) if any(intrinsics.coeffs) else ()
    return Intrinsics(
        intrinsics.width,
        intrinsics.height,
        intrinsics.fx,
        intrinsics.fy,
        intrinsics.ppx,
        intrinsics.ppy,
        distortion,
    )


def _fit_distortion(intrinsics: Any) -> tuple[float, ...]:
    """The SDK has several lens models, so fit OpenCV's k1, k2, p1, p2, k3 to the rays that it gives."""
    deproject = import_sdk().rs2_deproject_pixel_to_point
    pixels = np.array(
        [(u, v) for u in np.linspace(0, intrinsics.width, 16) for v in np.linspace(0, intrinsics.height, 16)]
    )
    x, y, _ = np.array([deproject(intrinsics, list(pixel), 1.0) for pixel in pixels]).T
    r2 = x * x + y * y
    along_x = np.stack([x * r2, x * r2**2, 2 * x * y, r2 + 2 * x * x, x * r2**3], axis=1)
    along_y = np.stack([y * r2, y * r2**2, r2 + 2 * y * y, 2 * x * y, y * r2**3], axis=1)
    shift = np.concatenate(
        [
            (pixels[:, 0] - intrinsics.ppx) / intrinsics.fx - x,
            (pixels[:, 1] - intrinsics.ppy) / intrinsics.fy - y,
        ]
    )
    return tuple(np.linalg.lstsq(np.concatenate([along_x, along_y]), shift)[0])
