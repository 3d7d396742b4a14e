"""OpenNI `.oni` recordings, read by OpenNI2 in its own process."""

import math
import os
from collections.abc import Iterator
from ctypes import c_int
from dataclasses import replace
from pathlib import Path

from sensors.cameras.families import kinect2
from sensors.cameras.family import NEXT_FRAME_MS
from sensors.cameras.sdk_process.wire import Message
from sensors.cameras.sdks.openni2 import UNITS_MM, OniFrame, OpenNi, OpenNiError, StreamProperty, VideoMode
from sensors.errors import SourceError, reading
from sensors.files.calibration import Calibration
from sensors.files.limits import check_frame_size
from sensors.plural import count

_PADDED_SIZE = (640, 480)
_KINECT_V1_FOCAL_PX = 320 / math.tan(math.radians(58.5 / 2))
"""What libfreenect2's driver claims for its padded frames."""


def play(path: str, name: str, position_s: str) -> Iterator[Message]:
    sdk, file = OpenNi(), Path(path)
    with reading(Path(name), "an OpenNI recording", OpenNiError):
        os.chdir(file.parent)  # the library cuts a path off at 256 bytes
        sdk.open(file.name)
        try:
            sdk.choose_depth()
        except OpenNiError as error:
            raise SourceError(
                f"{name}: holds no depth; record again with the depth stream switched on"
            ) from error
        mode = sdk.get(StreamProperty.VIDEO_MODE, VideoMode)
        total = sdk.get(StreamProperty.NUMBER_OF_FRAMES, c_int)
        check_frame_size(Path(name), mode.width, mode.height)
        sdk.play_on_demand()
        sdk.start()
        if (first := sdk.read(NEXT_FRAME_MS * 5)) is None:
            raise SourceError(f"{name}: holds no whole depth frame; copy or record it again")
        calibration, mirrored = _describe(sdk, mode, first, name)
        height, width = calibration.intrinsics.height, calibration.intrinsics.width
        # A recording that was never closed states no length, and ends where it ends.
        about = {"duration_s": max(total - 1, 0) / max(mode.fps, 1)}
        frame: OniFrame | None = first
        frames_read = 0
        while frame:
            frames_read += 1
            if frame.time_s - first.time_s >= float(position_s):
                depth = frame.depth[:height, :width]
                yield Message(
                    about, calibration.frame(depth[:, ::-1] if mirrored else depth, frame.time_s, name)
                )
            frame = None if frames_read == total else sdk.read(NEXT_FRAME_MS)
    if frames_read < total:
        raise SourceError(
            f"{name}: cut short or damaged, with {frames_read} of {count(total, 'frame')}; copy it again"
        )


def _describe(sdk: OpenNi, mode: VideoMode, first: OniFrame, name: str) -> tuple[Calibration, bool]:
    """The calibration of the unmirrored image, and whether the file's is mirrored."""
    if mode.pixel_format not in UNITS_MM:
        raise SourceError(f"{name}: holds raw disparities; record again with depth in millimetres")
    mirrored, stated = bool(sdk.get(StreamProperty.MIRRORING, c_int)), sdk.stated_intrinsics()
    padded = (
        first.depth.shape[::-1] == _PADDED_SIZE
        and stated is not None
        and math.isclose(stated.fx, _KINECT_V1_FOCAL_PX, abs_tol=0.1)
        and first.depth.any()
        and not (first.depth[kinect2.HEIGHT :].any() or first.depth[:, kinect2.WIDTH + 1 :].any())
    )
    if padded or (mode.width, mode.height) == (kinect2.WIDTH, kinect2.HEIGHT):
        # Its drivers call the sensor's own mirror image unmirrored.
        whole, mirrored = kinect2.NOMINAL, not mirrored
    elif stated:
        whole = Calibration(stated)
    else:
        raise SourceError(
            f"{name}: states no field of view, so nothing can be measured in it; record it again"
        )
    intrinsics = whole.intrinsics
    if not padded:
        intrinsics = intrinsics.cropped(first.left, first.top, *first.depth.shape[::-1])
    intrinsics = intrinsics.mirrored() if mirrored else intrinsics
    return replace(whole, intrinsics=intrinsics, unit_mm=UNITS_MM[mode.pixel_format]), mirrored
