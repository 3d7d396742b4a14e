"""Kinect v1, for the Xbox 360 or for Windows, through libfreenect."""

import time
from collections.abc import Iterator
from dataclasses import replace

from sensors.camera_limits import KINECT_V1_LIMITS
from sensors.cameras.family import Family, FrameCounter, Patience, went_silent
from sensors.cameras.sdk_process.wire import Message
from sensors.cameras.sdks.libfreenect import FPS, HEIGHT, TICKS_PER_S, WIDTH, Freenect
from sensors.cameras.usb import UsbMatch
from sensors.errors import CameraError, CameraProblem
from sensors.files.calibration import Calibration

_MODEL = "Kinect v1"
_NEAR_MODE_MM = 400.0


def survey() -> Iterator[Message]:
    sdk = Freenect()
    yield Message({"version": sdk.version})
    yield from FAMILY.listing(sdk.count(), _MODEL)


def stream(which: str, mode_name: str) -> Iterator[Message]:
    index, mode = FAMILY.index(which), FAMILY.modes[FAMILY.mode(mode_name)]
    sdk = Freenect()
    count, (model, link) = sdk.count(), FAMILY.model_and_link(_MODEL)
    FAMILY.check_present(index, count)
    if not sdk.open(index):
        raise FAMILY.not_opened(model)
    try:
        if not sdk.start():
            raise CameraError(
                CameraProblem.MODE_REFUSED,
                f"The {model} does not start its depth stream; give it a USB controller of its own",
            )
        limits = (
            replace(KINECT_V1_LIMITS, near_mm=_NEAR_MODE_MM) if sdk.enter_near_mode() else KINECT_V1_LIMITS
        )
        calibration = Calibration(sdk.intrinsics(), 1.0, model, limits)
        counter, patience = FrameCounter(FPS), Patience()
        while patience.left_ms and (arrived := sdk.poll(patience.left_ms)) is not None:
            for depth, ticks in arrived:
                # The camera's clock wraps every 72 s: good for spotting a gap, but not for telling the time.
                about = {"number": counter.number(ticks / TICKS_PER_S), "mode": mode, "link": link}
                yield Message(about, calibration.frame(depth, time.monotonic(), ""))
                patience.renew()
    finally:
        sdk.close()
    raise went_silent(model, unplugged=sdk.count() < count)


FAMILY = Family(
    kind="kinect1",
    title="Kinect v1",
    name=_MODEL,
    sdk="libfreenect",
    usb=UsbMatch({"045e:02ae": _MODEL, "045e:02bf": f"{_MODEL} for Windows"}, udev_products="02[ab]?"),
    survey=survey,
    stream=stream,
    near_limit="0.5 m; 0.4 m on Kinect for Windows",
    modes={f"{WIDTH}x{HEIGHT}": f"{WIDTH}x{HEIGHT} at {FPS} fps"},
    needs_usb3=False,
    plugging="plug in both its power supply and its USB cable",
    viewer="freenect-glview",
)
