"""Kinect v2, through Microsoft's SDK on Windows, and elsewhere through libfreenect2's OpenNI2 driver.

Both hand over a mirror image, in which a face is somebody else's.
"""

import os
import sys
import time
from collections.abc import Iterator
from types import ModuleType
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np

from sensors.camera_limits import CameraLimits
from sensors.cameras import usb
from sensors.cameras.family import Family, FrameCounter, Patience, went_silent
from sensors.cameras.sdk_process.wire import Message, if_it_crashes
from sensors.cameras.sdks.openni2 import DEPTH_1_MM, OpenNi, VideoMode
from sensors.errors import CameraError, CameraProblem, one_line
from sensors.files.calibration import Calibration
from sensors.lens import Intrinsics, fit_intrinsics, pixel_grid

WIDTH, HEIGHT, FPS = 512, 424, 30
NOMINAL = Calibration(Intrinsics.centred(WIDTH, HEIGHT, 365.0), 1.0, "Kinect v2", CameraLimits(500.0))
"""The OpenNI2 driver hides the factory's lens, and reports the Kinect v1's: a focal length of 457."""
_SIZE = f"{WIDTH}x{HEIGHT}"
_PIPELINE_VARIABLE = "LIBFREENECT2_PIPELINE"


def survey() -> Iterator[Message]:
    if sys.platform == "win32":
        # The sensor takes seconds to say whether it is there, so the system's list of devices must do.
        _open_windows_sensor().close()
        yield Message({"version": f"kinect-next {_import_kinect_next().__version__}"})
    else:
        sdk = OpenNi()
        yield Message({"version": sdk.version})
        yield from FAMILY.listing(len(_uris(sdk)), NOMINAL.camera)


def stream(which: str, mode_name: str) -> Iterator[Message]:
    index, mode = FAMILY.index(which), FAMILY.modes[FAMILY.mode(mode_name)]
    about = {"mode": mode, "link": FAMILY.model_and_link(NOMINAL.camera)[1]}
    if about["link"] == "USB 2":
        raise CameraError(
            CameraProblem.MODE_REFUSED, "The Kinect v2 does not work on a USB 2 link; use a USB 3 port"
        )
    return (_stream_windows if sys.platform == "win32" else _stream_openni)(index, about)


def _uris(sdk: OpenNi) -> list[str]:
    """The driver lists each camera twice more, with a `depth-size` that it then ignores."""
    uris = [uri for uri in sdk.uris() if uri.startswith("freenect2://") and "depth-size" not in uri]
    if not uris and usb.plugged_in(FAMILY.usb):
        usb.check_access(FAMILY.usb)
        raise CameraError(
            CameraProblem.NO_SDK,
            "A Kinect v2 is plugged in, but OpenNI2 does not list it; build libfreenect2 and run "
            "`sudo make install install-openni2 && sudo ldconfig` there (see docs/cameras.md), "
            "or close the program that has it",
        )
    return uris


def _stream_openni(index: int, about: dict[str, str]) -> Iterator[Message]:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        # The default decodes depth with OpenGL, and ends the process if it gets no X window.
        os.environ.setdefault(_PIPELINE_VARIABLE, "cpu")
    sdk = OpenNi()
    uris, plugged = _uris(sdk), len(usb.plugged_in(FAMILY.usb))
    FAMILY.check_present(index, len(uris))
    yield from _open_unless_busy(sdk, uris[index])
    sdk.choose_depth()
    sdk.set_mode(VideoMode(DEPTH_1_MM, WIDTH, HEIGHT, FPS))  # it starts at a padded 640x480
    sdk.start()
    patience = Patience()
    try:
        while frame := sdk.read(patience.left_ms):
            # The driver's own mirroring is off by a column, and its timestamps only count frames.
            depth = frame.depth[:, ::-1]
            yield Message({"number": frame.number, **about}, NOMINAL.frame(depth, time.monotonic(), ""))
            patience.renew()
    except GeneratorExit:
        # Only now: the driver's stop waits for one more frame, for ever if the camera has gone silent.
        sdk.close()
        raise
    # The driver never updates its list, so only the system knows.
    raise went_silent(NOMINAL.camera, unplugged=len(usb.plugged_in(FAMILY.usb)) < plugged)


def _open_unless_busy(sdk: OpenNi, uri: str) -> Iterator[Message]:
    """The driver resets the camera, even under another program, and crashes if it then cannot have it."""
    busy = FAMILY.not_opened(NOMINAL.camera)
    if usb.is_claimed(parse_qs(urlsplit(uri).query).get("serial", [""])[0]):
        raise busy
    if os.environ.get(_PIPELINE_VARIABLE) != "cpu":
        busy = CameraError(busy.problem, f"{busy}. If none has, OpenGL failed; set {_PIPELINE_VARIABLE}=cpu")
    yield if_it_crashes(busy)
    sdk.open(uri)
    yield if_it_crashes(None)


def _import_kinect_next() -> ModuleType:
    try:
        import kinect_next
    except ImportError as error:
        raise CameraError(
            CameraProblem.NO_SDK,
            f"kinect-next does not load ({one_line(error)}); "
            f'run: "{sys.executable}" -m pip install kinect-next',
        ) from error
    return kinect_next


def _open_windows_sensor() -> Any:
    """It opens with no camera too. The default streams would include colour."""
    sdk = _import_kinect_next()
    try:
        return sdk.KinectSensor(sdk.StreamType.DEPTH)
    except sdk.KinectNotAvailableError as error:
        raise CameraError(
            CameraProblem.NO_SDK,
            "The Kinect v2's runtime does not load; install Microsoft's Kinect for Windows SDK 2.0",
        ) from error


def _stream_windows(index: int, about: dict[str, str]) -> Iterator[Message]:
    FAMILY.check_present(index, 1)  # the SDK serves one camera
    sdk, calibration = _import_kinect_next(), None
    with _open_windows_sensor() as sensor:
        counter, patience = FrameCounter(FPS), Patience()
        while patience.left_ms:
            try:
                frame = sensor.wait_for_frames(patience.left_ms).depth
            except sdk.KinectTimeoutError:
                break
            if frame is not None and (calibration := calibration or _ask_calibration(sensor.mapper)):
                time_s = frame.relative_time_ns / 1e9
                yield Message(
                    {"number": counter.number(time_s), **about},
                    calibration.frame(frame.data[:, ::-1], time_s, ""),
                )
                patience.renew()
        if calibration is None:
            FAMILY.check_present(index, int(sensor.is_available))
        raise went_silent(NOMINAL.camera, unplugged=not sensor.is_available)


def _ask_calibration(mapper: Any) -> Calibration | None:
    """The lens that gives the SDK's rays. None until the camera has sent its calibration."""
    sdk, pixels = _import_kinect_next(), pixel_grid(WIDTH, HEIGHT)
    try:
        points = [
            mapper.map_depth_point_to_camera_space(sdk.Point2D(WIDTH - 1 - u, v), 1000) for u, v in pixels
        ]
    except sdk.COMOperationError:
        return None
    # The SDK's x points to the camera's left, and its y up.
    rays = np.array([(-point.x, -point.y) for point in points])
    if not (np.isfinite(rays).all() and rays.any()):
        return None
    return Calibration(fit_intrinsics(WIDTH, HEIGHT, pixels, rays), 1.0, NOMINAL.camera, NOMINAL.limits)


FAMILY = Family(
    kind="kinect2",
    title="Kinect v2",
    name=NOMINAL.camera,
    sdk="Microsoft's SDK 2.0 on Windows, else libfreenect2 and OpenNI2",
    usb=usb.UsbMatch(dict.fromkeys(("045e:02c4", "045e:02d8"), NOMINAL.camera), udev_products="02[cd][489]"),
    survey=survey,
    stream=stream,
    near_limit="0.5 m",
    modes={_SIZE: f"{_SIZE} at {FPS} fps"},
    viewer="Protonect",
)
