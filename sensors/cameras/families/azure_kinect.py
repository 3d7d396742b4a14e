"""The live Azure Kinect, and Orbbec's Femto through its libk4a."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from types import ModuleType
from typing import Any

from sensors.cameras.family import REPLUG, Family, FrameCounter, Patience, went_silent
from sensors.cameras.sdk_process.wire import Message
from sensors.cameras.usb import UsbMatch
from sensors.errors import CameraError, CameraProblem, one_line
from sensors.files.calibration import Calibration
from sensors.files.kinect_calibration import KINECT_MODEL, KINECT_MODES, KinectMode, kinect_calibration


def survey() -> Iterator[Message]:
    k4a = _import_sdk()
    versions = [package.version for package in metadata.distributions(name="pyk4a")]
    yield Message({"version": " ".join(["pyk4a", *versions[:1]])})
    yield from FAMILY.listing(k4a.connected_device_count(), KINECT_MODEL)


def stream(which: str, mode_name: str) -> Iterator[Message]:
    mode_name, index = FAMILY.mode(mode_name), FAMILY.index(which)
    k4a, mode = _import_sdk(), KINECT_MODES[mode_name]
    count, (model, link) = k4a.connected_device_count(), FAMILY.model_and_link(KINECT_MODEL)
    FAMILY.check_present(index, count)
    device = _open(index, mode_name, model)
    calibration = _ask_calibration(device, mode, model)
    about = {"mode": f"{mode_name}, {FAMILY.modes[mode_name]}", "link": link}
    try:
        device.start()
    except k4a.K4AException as error:
        raise _explain_refusal(model, link) from error
    try:
        counter, patience = FrameCounter(mode.fps), Patience()
        while True:
            capture = device.get_capture(timeout=patience.left_ms)
            if capture.depth is not None:
                time_s = capture.depth_timestamp_usec / 1e6
                yield Message(
                    {"number": counter.number(time_s), **about}, calibration.frame(capture.depth, time_s, "")
                )
            patience.renew()
    except k4a.K4AException as error:
        raise went_silent(model, unplugged=k4a.connected_device_count() < count) from error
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


def _open(index: int, mode_name: str, model: str) -> Any:
    """pyk4a's exceptions have no text, so the cause is told from the step that failed."""
    k4a = _import_sdk()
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
        raise FAMILY.not_opened(model) from error
    return device


def _ask_calibration(device: Any, mode: KinectMode, model: str) -> Calibration:
    try:
        stated = device.calibration_raw.encode()
    except UnicodeDecodeError as error:  # pyk4a has read past the end of Orbbec's text
        stated = error.object
    if not stated:  # Orbbec's libk4a only claims the camera when it is asked for this
        raise FAMILY.not_opened(model)
    return kinect_calibration(stated, mode, model)


def _explain_refusal(model: str, link: str) -> CameraError:
    if link == "USB 2":
        reason = f"on a USB 2 link; {REPLUG}"
    elif sys.platform == "linux" and not os.environ.get("DISPLAY"):
        reason = "without a display, as its depth engine needs OpenGL 4.4; run this in a desktop session"
    else:
        reason = "its depth mode; check its power supply, and that the graphics driver offers OpenGL 4.4"
    return CameraError(CameraProblem.MODE_REFUSED, f"The {model} does not start {reason}")


FAMILY = Family(
    kind="kinect",
    title="Azure Kinect and Orbbec Femto",
    name="Kinect",
    sdk="pyk4a and libk4a",
    usb=UsbMatch(
        {"045e:097c": KINECT_MODEL, "2bc5:066b": "Orbbec Femto Bolt", "2bc5:0669": "Orbbec Femto Mega"},
        udev_products="097[a-e]",
    ),
    survey=survey,
    stream=stream,
    near_limit="0.5 m; 0.25 m in the wide modes",
    # The first has the most pixels on a face at 30 frames a second, and less noise than the wide modes.
    modes={name: f"{mode.width}x{mode.height} at {mode.fps} fps" for name, mode in KINECT_MODES.items()},
    viewer="k4aviewer",
)
