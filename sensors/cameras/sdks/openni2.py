"""OpenNI2's C interface, as far as depth needs it. PyPI's wrapper has no wheel, and is not kept up."""

import ctypes
import math
import os
import sys
from ctypes import POINTER, byref, c_char, c_float, c_int, c_uint16, c_uint64, c_void_p
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from sensors.cameras.sdks.native import load_library
from sensors.lens import Intrinsics

DEPTH_1_MM = 100
UNITS_MM = {DEPTH_1_MM: 1.0, 101: 0.1}
"""By pixel format. The others are raw disparities."""
_API_VERSION, _DEPTH_SENSOR = 2002, 3


class OpenNiError(Exception):
    """In the library's own words."""


class StreamProperty(IntEnum):
    HORIZONTAL_FOV = 1
    VERTICAL_FOV = 2
    VIDEO_MODE = 3
    MIRRORING = 7
    NUMBER_OF_FRAMES = 8


class _DeviceProperty(IntEnum):
    PLAYBACK_SPEED = 100
    PLAYBACK_REPEAT = 101


class VideoMode(ctypes.Structure):
    _fields_ = (("pixel_format", c_int), ("width", c_int), ("height", c_int), ("fps", c_int))


class DeviceInfo(ctypes.Structure):
    _fields_ = (("uri", c_char * 256), ("vendor_and_name", c_char * 512), ("usb_id", c_uint16 * 2))


class _Frame(ctypes.Structure):
    _fields_ = (
        ("bytes", c_int),
        ("data", c_void_p),
        ("sensor", c_int),
        ("time_us", c_uint64),
        ("number", c_int),
        ("width", c_int),
        ("height", c_int),
        ("mode", VideoMode),
        ("is_cropped", c_int),
        ("left", c_int),
        ("top", c_int),
        ("stride_bytes", c_int),
    )


@dataclass(frozen=True, eq=False)
class OniFrame:
    depth: np.ndarray
    number: int
    time_s: float
    left: int
    """With `top`, where a cropped frame lies in the whole."""
    top: int


class OpenNi:
    """The library and, once it is open, the depth stream of one camera or file."""

    def __init__(self) -> None:
        remedy = (
            "run: sudo apt-get install libopenni2-0"
            if sys.platform == "linux"
            else "install OpenNI 2.2 and put the folder of its library on the search path"
        )
        self._library, self.version = load_library("OpenNI2", "OpenNI2", remedy)
        self._library.oniGetExtendedError.restype = ctypes.c_char_p
        self._device, self._stream = c_void_p(), c_void_p()
        self._check(self._library.oniInitialize(_API_VERSION))

    def uris(self) -> list[str]:
        devices, count = POINTER(DeviceInfo)(), c_int()
        self._check(self._library.oniGetDeviceList(byref(devices), byref(count)))
        return [os.fsdecode(devices[index].uri) for index in range(count.value)]

    def open(self, uri: str) -> None:
        self._check(self._library.oniDeviceOpen(os.fsencode(uri), byref(self._device)))

    def choose_depth(self) -> None:
        self._check(self._library.oniDeviceCreateStream(self._device, _DEPTH_SENSOR, byref(self._stream)))

    def set_mode(self, mode: VideoMode) -> None:
        key = StreamProperty.VIDEO_MODE
        self._check(self._library.oniStreamSetProperty(self._stream, key, byref(mode), ctypes.sizeof(mode)))

    def play_on_demand(self) -> None:
        """A file then gives one frame for each `read`, where it would loop in real time."""
        for key, value in (
            (_DeviceProperty.PLAYBACK_SPEED, c_float(-1)),
            (_DeviceProperty.PLAYBACK_REPEAT, c_int(0)),
        ):
            self._check(
                self._library.oniDeviceSetProperty(self._device, key, byref(value), ctypes.sizeof(value))
            )

    def get(self, key: StreamProperty, kind: type) -> Any:
        """The value, which is all zeros if the stream lacks the property."""
        value = kind()
        self._library.oniStreamGetProperty(
            self._stream, key, byref(value), byref(c_int(ctypes.sizeof(value)))
        )
        return getattr(value, "value", value)

    def stated_intrinsics(self) -> Intrinsics | None:
        mode = self.get(StreamProperty.VIDEO_MODE, VideoMode)
        across, down = (
            self.get(key, c_float) for key in (StreamProperty.HORIZONTAL_FOV, StreamProperty.VERTICAL_FOV)
        )
        if not (0 < across < math.pi and 0 < down < math.pi):
            return None
        fx, fy = mode.width / 2 / math.tan(across / 2), mode.height / 2 / math.tan(down / 2)
        return Intrinsics(mode.width, mode.height, fx, fy, (mode.width - 1) / 2, (mode.height - 1) / 2)

    def start(self) -> None:
        self._check(self._library.oniStreamStart(self._stream))

    def read(self, timeout_ms: int) -> OniFrame | None:
        """None if no frame comes in time. oniStreamReadFrame alone would wait for ever."""
        if self._library.oniWaitForAnyStream(byref(self._stream), 1, byref(c_int()), timeout_ms):
            return None
        handle = POINTER(_Frame)()
        self._check(self._library.oniStreamReadFrame(self._stream, byref(handle)))
        try:
            frame = handle.contents
            if frame.bytes < 2 * frame.width * frame.height:
                raise OpenNiError("a frame lacks some of its pixels")
            pixels = np.frombuffer(ctypes.string_at(frame.data, 2 * frame.width * frame.height), np.uint16)
            depth = pixels.reshape(frame.height, frame.width)
            return OniFrame(depth, frame.number, frame.time_us / 1e6, frame.left, frame.top)
        finally:
            self._library.oniFrameRelease(handle)

    def close(self) -> None:
        self._library.oniStreamStop(self._stream)
        self._library.oniDeviceClose(self._device)

    def _check(self, status: int) -> None:
        if status:
            raise OpenNiError(
                self._library.oniGetExtendedError().decode(errors="replace") or f"status {status}"
            )
