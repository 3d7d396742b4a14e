"""The live Azure Kinect, and Orbbec's Femto through its libk4a. This runs in the SDK's own process."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from types import ModuleType
from typing import Any

from sensors.cameras import usb
from sensors.cameras.camera import REPLUG
from sensors.cameras.sdk_process.wire import Message
from sensors.errors import CameraError, CameraProblem, SourceError, one_line
from sensors.files.calibration import Calibration
from sensors.files.kinect_calibration import KINECT_MODEL, KINECT_MODES, kinect_intrinsics

_DEFAULT_MODE = "NFOV_UNBINNED"
"""The most pixels on a face at 30 frames a second, and less noise than the wide modes."""
_FIRST_CAPTURE_MS = 5000
_NEXT_CAPTURE_MS = 2000


def survey() -> Iterator[Message]:
    """The SDK's version, then each camera."""
    k4a = _import_sdk()
    versions = [package.version for package in metadata.distributions(name="pyk4a")]
    yield Message({"version": " ".join(["pyk4a", *versions[:1]])})
    usb.check_access("kinect")
    for index in range(k4a.connected_device_count()):
        model, link = _model_and_link()
        yield Message({"spec": f"kinect:{index}", "model": model, "link": link})


def stream(index: str, mode_name: str) -> Iterator[Message]:
    mode_name = mode_name.upper() or _DEFAULT_MODE
    if mode_name not in KINECT_MODES:
        raise SourceError(f"A Kinect has no mode {mode_name}; use one of {', '.join(KINECT_MODES)}")
    if index and not index.isdecimal():
        raise SourceError(f"Kinects are numbered from 0, not {index}; `depthface devices` lists them")
    k4a, mode = _import_sdk(), KINECT_MODES[mode_name]
    count, (model, link) = k4a.connected_device_count(), _model_and_link()
    device = _open(int(index or 0), count, mode_name, model)
    calibration = Calibration(kinect_intrinsics(device.calibration_raw.encode(), mode), 1.0, model)
    about = {"mode": f"{mode_name}, {mode.width}x{mode.height} at {mode.fps} fps", "link": link}
    try:
        device.start()
    except k4a.K4AException as error:
        raise _explain_refusal(model, link) from error
    try:
        number, last_s, timeout_ms = 0, None, _FIRST_CAPTURE_MS
        while True:
            capture = device.get_capture(timeout=timeout_ms)
            if capture.depth is None:
                continue
            time_s, timeout_ms = capture.depth_timestamp_usec / 1e6, _NEXT_CAPTURE_MS
            # Captures carry no counter, so a dropped one shows only as a gap in time.
            number += 1 if last_s is None else round((time_s - last_s) * mode.fps)
            last_s = time_s
            yield Message({"number": number, **about}, calibration.frame(capture.depth, time_s, ""))
    except k4a.K4AException as error:
        if k4a.connected_device_count() < count:
            raise CameraError(
                CameraProblem.UNPLUGGED, f"The {model} was unplugged; plug it in again"
            ) from error
        raise CameraError(
            CameraProblem.STALLED, f"The {model} sends no frames; check its power supply, then {REPLUG}"
        ) from error
    finally:
        with suppress(k4a.K4AException):
            device.stop()


def _import_sdk() -> ModuleType:
    try:
        import pyk4a
    except Exception as error:  # on Windows, a missing k4a.dll is an UnboundLocalError
        library = "Azure Kinect SDK 1.4" if sys.platform == "win32" else "libk4a1.4 and libk4a1.4-dev"
        raise CameraError(
            CameraProblem.NO_SDK,
            f"The Kinect SDK does not load ({one_line(error)}); install Microsoft's {library} "
            f'(see docs/cameras.md), then run: "{sys.executable}" -m pip install pyk4a',
        ) from error
    return pyk4a


def _open(index: int, count: int, mode_name: str, model: str) -> Any:
    """pyk4a's exceptions have no text, so the cause is told from the step that failed."""
    k4a = _import_sdk()
    if index >= count:
        usb.check_access("kinect")
        raise CameraError(
            CameraProblem.NO_CAMERA,
            f"There is no Kinect {index}; use kinect:0" + (f" to kinect:{count - 1}" if count > 1 else "")
            if count
            else "No Kinect is connected; plug in both its power supply and a USB 3 cable",
        )
    config = k4a.Config(
        color_resolution=k4a.ColorResolution.OFF,
        depth_mode=k4a.DepthMode[mode_name],
        camera_fps=k4a.FPS[f"FPS_{KINECT_MODES[mode_name].fps}"],
        synchronized_images_only=False,  # libk4a refuses to start with it unless colour is on
    )
    device = k4a.PyK4A(config, device_id=index, thread_safe=False)  # True would hold the GIL while waiting
    try:
        device.open()
    except k4a.K4AException as error:
        usb.check_access("kinect")
        raise CameraError(
            CameraProblem.BUSY, f"The {model} is in use; close k4aviewer or whichever other program has it"
        ) from error
    return device


def _explain_refusal(model: str, link: str) -> CameraError:
    if link == "USB 2":
        reason = f"on a USB 2 link; {REPLUG}"
    elif sys.platform == "linux" and not os.environ.get("DISPLAY"):
        reason = "without a display, as its depth engine needs OpenGL 4.4; run this in a desktop session"
    else:
        reason = "its depth mode; check its power supply, and that the graphics driver offers OpenGL 4.4"
    return CameraError(CameraProblem.MODE_REFUSED, f"The {model} does not start {reason}")


def _model_and_link() -> tuple[str, str]:
    """libk4a tells neither, and its numbering is not the system's, so they are known only if all agree."""
    seen = {(camera.model, camera.link) for camera in usb.plugged_in("kinect")}
    return seen.pop() if len(seen) == 1 else (KINECT_MODEL, "")
