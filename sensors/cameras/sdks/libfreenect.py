"""libfreenect's C interface, as far as depth needs it. Its own Python wrapper has no wheel."""

import ctypes
import sys
from ctypes import c_double, c_float, c_int, c_int8, c_int16, c_int32, c_long, c_uint16, c_uint32, c_void_p

import numpy as np

from sensors.cameras.sdks.native import load_library
from sensors.lens import Intrinsics

WIDTH, HEIGHT, FPS = 640, 480, 30
TICKS_PER_S = 60e6
_NOMINAL_FOCAL_PX = 576.0
_CAMERA_SUBDEVICE, _RESOLUTION_MEDIUM, _DEPTH_MM, _NEAR_MODE = 0x02, 1, 5, 1 << 18
_INTERRUPTED = -10
"""libusb's status when a signal ends its wait."""
_DepthCallback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32)


class FrameMode(ctypes.Structure):
    _fields_ = (
        ("reserved", c_uint32),
        ("resolution", c_int32),
        ("format", c_int32),
        ("bytes", c_int32),
        ("width", c_int16),
        ("height", c_int16),
        ("data_bits", c_int8),
        ("padding_bits", c_int8),
        ("fps", c_int8),
        ("is_valid", c_int8),
    )


class Registration(ctypes.Structure):
    _fields_ = (
        ("to_colour", c_int32 * 29),
        ("padding_lines", c_uint16 * 3),
        ("emitter_and_colour_distances_cm", c_float * 2),
        ("reference_distance", c_float),
        ("reference_pixel_size", c_float),
        ("const_shift", c_double),
        ("tables", c_void_p * 3),
    )


class _Timeval(ctypes.Structure):
    _fields_ = (("seconds", c_long), ("microseconds", c_long))


# Spelt out because fakenect 0.5, the library's own player, aborts when it is asked to find this mode.
MILLIMETRE_MODE = FrameMode(
    _RESOLUTION_MEDIUM << 8 | _DEPTH_MM,
    *(_RESOLUTION_MEDIUM, _DEPTH_MM, 2 * WIDTH * HEIGHT, WIDTH, HEIGHT, 16, 0, FPS, True),
)


class Freenect:
    """The library's context and, once it is open, one camera. Each step says whether it worked."""

    def __init__(self) -> None:
        remedy = {
            "linux": "run: sudo apt-get install libfreenect0.5",
            "darwin": "run: brew install libfreenect",
        }.get(sys.platform, "build it and put freenect.dll on the PATH (see docs/cameras.md)")
        self._library, self.version = load_library("freenect", "libfreenect", remedy)
        self._context, self._device = c_void_p(), c_void_p()
        self._arrived: list[tuple[np.ndarray, int]] = []
        self._callback = _DepthCallback(self._keep)
        # It fails where the system has no USB at all, as in a container.
        self._has_usb = self._library.freenect_init(ctypes.byref(self._context), None) >= 0

    def count(self) -> int:
        return max(self._library.freenect_num_devices(self._context), 0) if self._has_usb else 0

    def open(self, index: int) -> bool:
        # The default also claims the motor, for which later models need the microphones' firmware.
        self._library.freenect_select_subdevices(self._context, _CAMERA_SUBDEVICE)
        return self._library.freenect_open_device(self._context, ctypes.byref(self._device), index) >= 0

    def start(self) -> bool:
        self._library.freenect_set_depth_callback(self._device, self._callback)
        return (
            self._library.freenect_set_depth_mode(self._device, MILLIMETRE_MODE) >= 0
            and self._library.freenect_start_depth(self._device) >= 0
        )

    def enter_near_mode(self) -> bool:
        """Only Kinect for Windows has one, and fakenect lacks the call."""
        set_flag = getattr(self._library, "freenect_set_flag", None)
        return set_flag is not None and set_flag(self._device, _NEAR_MODE, c_int(1)) >= 0

    def intrinsics(self) -> Intrinsics:
        """By the factory calibration, which fakenect does not have."""
        focal_px = _NOMINAL_FOCAL_PX
        if copy := getattr(self._library, "freenect_copy_registration", None):
            copy.restype = Registration
            registration = copy(self._device)
            # The pixel size is that of the 1280 columns which are binned to 640.
            focal_px = registration.reference_distance / (2 * registration.reference_pixel_size)
        return Intrinsics.centred(WIDTH, HEIGHT, focal_px)

    def poll(self, timeout_ms: int) -> list[tuple[np.ndarray, int]] | None:
        """The frames that have come, often none, each with its 32-bit clock. None if the camera is lost."""
        timeout = _Timeval(timeout_ms // 1000, timeout_ms % 1000 * 1000)
        status = self._library.freenect_process_events_timeout(self._context, ctypes.byref(timeout))
        arrived, self._arrived = self._arrived, []
        return arrived if status >= 0 or status == _INTERRUPTED else None

    def close(self) -> None:
        self._library.freenect_stop_depth(self._device)
        self._library.freenect_close_device(self._device)

    def _keep(self, device: int, pixels: int, ticks: int) -> None:
        depth = np.frombuffer(ctypes.string_at(pixels, MILLIMETRE_MODE.bytes), np.uint16)
        self._arrived.append((depth.reshape(HEIGHT, WIDTH), ticks))
