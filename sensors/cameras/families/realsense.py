"""Live RealSense cameras.

It uses the sensor API: `pipeline.start` blocks for 15 s without a camera, and the pipeline keeps one frame.
"""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sensors.cameras import usb
from sensors.cameras.family import FIRST_FRAME_MS, NEXT_FRAME_MS, REPLUG, Family, went_silent
from sensors.cameras.sdk_process.wire import WISHES, Message
from sensors.cameras.sdks.librealsense import (
    ETHERNET_VARIABLE,
    ExposureMeter,
    ask_calibration,
    depth_profiles,
    depth_view,
    device_info,
    import_sdk,
    open_context,
)
from sensors.errors import CameraError, CameraProblem, one_line

_BEST_PIXELS = 848 * 480
_BEST_PIXELS_D415 = 1280 * 720
"""The sizes at which the maker's tuning guide gives each family its least noise."""
_BEST_FPS = 30
_SLOWEST_GOOD_FPS = 15
_MODES_TO_TRY = 6
_QUEUE_FRAMES = 10
"""Fewer than the 16 buffers that the SDK has to fill."""
_BUSY_OPEN_S = 10.0
"""On Windows, opening a mode waits 15 s for its first frame, which never comes from a busy camera."""
_RETIRED_MODELS = ("SR30", "515")
_BUSY_WORDS = ("busy", "occupied", "already opened", "failed to set power state", "0xc00d3704")
_PERMISSION_WORDS = ("permission denied", "access denied", "access is denied", "status_access")


def survey() -> Iterator[Message]:
    rs = import_sdk()
    yield Message({"version": f"pyrealsense2 {getattr(rs, '__version__', '')}".strip()})
    for device in _devices(open_context(live=True)):
        serial = device_info(device, "serial_number")
        yield Message(
            {"spec": f"realsense:{serial}", "model": device_info(device, "name"), "link": _link(device)}
        )


def stream(serial: str, size: str) -> Iterator[Message]:
    context = open_context(live=True)
    device = _choose_device(context, serial)
    try:
        yield from _stream_device(context, device, size)
    except RuntimeError as error:
        raise _explain(error) from error


def rank_modes(profiles: list[Any], model: str) -> list[Any]:
    """Best for faces first. A USB 2 link lists the best size only at rates too slow to follow a head."""
    best_pixels = _BEST_PIXELS_D415 if "D41" in model else _BEST_PIXELS
    return sorted(
        profiles,
        key=lambda mode: (
            mode.fps() < _SLOWEST_GOOD_FPS,
            abs(math.log(mode.width() * mode.height() / best_pixels)),
            abs(math.log(mode.fps() / _BEST_FPS)) + (mode.fps() > _BEST_FPS),
        ),
    )


def _stream_device(context: Any, device: Any, size: str) -> Iterator[Message]:
    model, serial, link = device_info(device, "name"), device_info(device, "serial_number"), _link(device)
    sensor, profiles = depth_profiles(device)
    began_s = time.monotonic()
    profile = _open_best_mode(sensor, profiles, model, size)
    # Not a stall: the tuning and the hardware reset would hit the program that has the camera.
    if sys.platform == "win32" and time.monotonic() - began_s > _BUSY_OPEN_S:
        raise FAMILY.not_opened(model)
    meter = ExposureMeter(sensor, profile.width(), profile.height())
    queue = import_sdk().frame_queue(_QUEUE_FRAMES)
    sensor.start(queue)
    try:
        _tune(device, sensor)  # not sooner: the SDK ignores a preset between open and start
        while queue.poll_for_frame():  # measured before the tuning
            pass
        calibration, mode = ask_calibration(device, sensor, profile), _describe(profile)
        timeout_ms = FIRST_FRAME_MS
        while (arrival := queue.try_wait_for_frame(timeout_ms))[0]:
            frame, timeout_ms = arrival[1], NEXT_FRAME_MS
            meter.aim(WISHES.get("metering_box"))
            yield Message(
                {"number": frame.get_frame_number(), "mode": mode, "link": link},
                calibration.frame(depth_view(frame), frame.get_timestamp() / 1000, ""),
            )
    finally:
        meter.aim(None)
        with suppress(RuntimeError):  # an unplugged camera cannot be stopped
            sensor.stop()
            sensor.close()
    if not any(device_info(other, "serial_number") == serial for other in context.query_devices()):
        raise went_silent(model, unplugged=True)
    if timeout_ms == FIRST_FRAME_MS:  # silent from its start, so a restart is no cure
        with suppress(RuntimeError):
            device.hardware_reset()
    raise CameraError(
        CameraProblem.STALLED, f"The {model} sends no frames; if restarts do not help, {REPLUG}"
    )


def _devices(context: Any) -> list[Any]:
    """Every camera that opens. If there is none, a camera that does not open is the error."""
    devices, failure, listed = [], None, context.query_devices()
    for index in range(len(listed)):
        try:
            devices.append(listed[index])
        except RuntimeError as error:
            failure = error
    if failure and not devices:
        raise _explain(failure)
    if not devices and (plugged := usb.plugged_in(FAMILY.usb)):
        usb.check_access(FAMILY.usb)
        raise _explain_unlisted(plugged[0].model)
    return devices


def _explain_unlisted(model: str) -> CameraError:
    if not any(retired in model for retired in _RETIRED_MODELS):
        return CameraError(
            CameraProblem.SDK_FAILED, f"The {model} is plugged in, but the SDK does not list it; {REPLUG}"
        )
    install = 'pip install "pyrealsense2<2.55"'
    remedy = (
        f'run: "{sys.executable}" -m {install}'
        if sys.version_info < (3, 12)
        else f"its wheels stop at Python 3.11, so install DepthFace with that, and there run: {install}"
    )
    return CameraError(CameraProblem.NO_SDK, f"The {model} needs pyrealsense2 2.54.2 or older; {remedy}")


def _choose_device(context: Any, serial: str) -> Any:
    devices = {device_info(device, "serial_number"): device for device in _devices(context)}
    if not devices:
        FAMILY.check_present(0, 0)
    if serial and serial not in devices:
        raise CameraError(
            CameraProblem.NO_CAMERA,
            f"No RealSense camera has the serial number {serial}; plug it in, or use {', '.join(devices)}",
        )
    return devices[serial or min(devices)]


def _open_best_mode(sensor: Any, profiles: list[Any], model: str, size: str) -> Any:
    ranked = rank_modes(profiles, model)
    if not ranked:
        raise CameraError(
            CameraProblem.MODE_REFUSED,
            f"The {model} offers no depth; if it is in recovery mode, install firmware with realsense-viewer",
        )
    wanted = [profile for profile in ranked if size.lower() in ("", _size(profile))]
    if not wanted:
        offered = ", ".join(dict.fromkeys(map(_size, ranked)))
        raise CameraError(
            CameraProblem.MODE_REFUSED, f"The {model} does not offer {size}; use one of {offered}"
        )
    for profile in wanted[:_MODES_TO_TRY]:
        try:
            sensor.open(profile)
        except RuntimeError as error:
            if _explain(error).problem != CameraProblem.SDK_FAILED:
                raise
            refusal = one_line(error)
        else:
            return profile
    raise CameraError(
        CameraProblem.MODE_REFUSED, f"The {model} refused its depth modes ({refusal}); {REPLUG}"
    )


def _tune(device: Any, sensor: Any) -> None:
    """Skin has too little texture for stereo without the projector. The preset balances fill and noise."""
    rs = import_sdk()
    settings = [(rs.option.emitter_enabled, 1), (rs.option.emitter_on_off, 0)]
    if device_info(device, "product_line") == "D400":
        # Ours leaves laser power, exposure, disparity shift and the depth clamp as the last program set them.
        presets = (rs.rs400_visual_preset.default, rs.rs400_visual_preset.medium_density)
        settings = [(rs.option.visual_preset, int(preset)) for preset in presets] + settings
    for option, value in settings:
        if sensor.supports(option):
            with suppress(RuntimeError):  # presets are refused outside advanced mode, and depth still comes
                sensor.set_option(option, value)


def _explain(error: RuntimeError) -> CameraError:
    """The SDK raises one type for everything, so go by its words."""
    words = one_line(error)
    if any(word in words.lower() for word in _PERMISSION_WORDS):
        if sys.platform == "win32":
            remedy = "allow desktop apps under Settings, Privacy, Camera"
        elif plugged := usb.plugged_in(FAMILY.usb):
            return plugged[0].permission_error()
        else:
            remedy = 'run this and log in again: sudo usermod -aG video "$USER"'
        return CameraError(
            CameraProblem.NO_PERMISSION, f"No permission to use the RealSense camera; {remedy}"
        )
    # On Windows the SDK swallows the cause when a stream does not start, and lists what was asked for.
    if any(word in words.lower() for word in _BUSY_WORDS) or (
        sys.platform == "win32" and "Formats:" in words
    ):
        return FAMILY.not_opened(FAMILY.name)
    return CameraError(CameraProblem.SDK_FAILED, f"The RealSense SDK failed ({words}); {REPLUG}")


def _link(device: Any) -> str:
    if device_info(device, "connection_type") == "DDS":
        return "Ethernet"
    return f"USB {version}" if (version := device_info(device, "usb_type_descriptor")) else ""


def _size(profile: Any) -> str:
    return f"{profile.width()}x{profile.height()}"


def _describe(profile: Any) -> str:
    return f"{_size(profile)} at {profile.fps()} fps"


FAMILY = Family(
    kind="realsense",
    title="RealSense",
    name="RealSense camera",
    sdk="pyrealsense2",
    usb=usb.UsbMatch(brand="RealSense"),
    survey=survey,
    stream=stream,
    near_limit="From its baseline and mode",
    selector="SERIAL",
    plugging=f"plug one into a USB 3 port, or for one on Ethernet set {ETHERNET_VARIABLE}=1",
    viewer="realsense-viewer",
)
