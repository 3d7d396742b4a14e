"""From the text that names a source to the source. Each kind's libraries are imported when it is opened."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

from sensors.cameras.recordings.sdk_recording import READERS, SdkRecording
from sensors.errors import SourceError
from sensors.files.images.pixels import IMAGE_SUFFIXES
from sensors.files.images.sequence import ImageSequence
from sensors.files.scans.reading import read_surface
from sensors.files.scans.suffixes import SCAN_SUFFIXES, suffix_of
from sensors.options import SourceOptions
from sensors.source import DepthSource, FixedRotation

if TYPE_CHECKING:
    from sensors.files.scans.scan import FaceSearch

__all__ = ["SourceOptions", "open_source"]

RECORDING_SUFFIXES = (".mkv", ".mcap", *READERS)
ROS_SUFFIXES = (".bag", ".db3", ".mcap")
FILE_SUFFIXES = (*RECORDING_SUFFIXES, *IMAGE_SUFFIXES, *SCAN_SUFFIXES)


def open_source(
    spec: str | Path,
    options: SourceOptions = SourceOptions(),  # noqa: B008 - it is frozen
    on_bad_file: Callable[[SourceError], None] | None = None,
    search: "FaceSearch | None" = None,
) -> DepthSource:
    """Open a camera such as `kinect:1`, a recording, a depth image, a folder of them or a scan.

    Opening and iterating raise SourceError. A folder reads on past a bad file, which goes to `on_bad_file`
    or, without one, is raised after the last good frame. `search` finds the faces in a scan.
    """
    unit_mm = options.depth_unit_mm
    if unit_mm is not None and not (isinstance(unit_mm, Real) and 0 < unit_mm < math.inf):
        raise SourceError(
            f"{unit_mm!r} is no depth unit; give a positive number of millimetres", option="depth_unit_mm"
        )
    source = _open(spec, options, on_bad_file, search)
    return source if options.rotation_deg is None else FixedRotation(source, options.rotation_deg)


def is_camera(spec: str | Path) -> bool:
    if not isinstance(spec, str) or suffix_of(Path(spec)) in FILE_SUFFIXES:
        return False
    from sensors.cameras.registry import CAMERA_SPEC

    return CAMERA_SPEC.fullmatch(spec) is not None


def is_ros_folder(path: Path) -> bool:
    """ROS 2 records into a folder of one or more files, which its metadata lists."""
    parts = (file for suffix in ("db3", "mcap", "zstd") for file in path.glob(f"*.{suffix}"))
    return os.path.isfile(path / "metadata.yaml") and any(parts)  # noqa: PTH113 - it does not raise


def _open(
    spec: str | Path,
    options: SourceOptions,
    on_bad_file: Callable[[SourceError], None] | None,
    search: "FaceSearch | None",
) -> DepthSource:
    if is_camera(spec):
        from sensors.cameras.camera import Camera

        return Camera(str(spec))
    path = Path(spec)
    suffix = suffix_of(path)
    if not os.path.exists(spec):  # noqa: PTH110 - unlike Path, it neither raises nor takes "" for "."
        from sensors.cameras.registry import FAMILIES

        raise SourceError(
            f"{spec}: no such file or folder; check the path, or use one of {', '.join(FAMILIES)}"
        )
    if is_ros_folder(path) or (suffix in ROS_SUFFIXES and not path.is_dir()):
        return _open_bag(path, options)
    if path.is_dir() or suffix in IMAGE_SUFFIXES:
        return ImageSequence(path, options, on_bad_file)
    if suffix == ".mkv":
        from sensors.files.mkv_reader import MkvRecording

        return MkvRecording(path)
    if suffix in READERS:
        return SdkRecording(path)
    if suffix in SCAN_SUFFIXES:
        surface = read_surface(path)
        from sensors.files.scans.scan import Scan

        return Scan(path, surface, options.depth_unit_mm, search)
    raise SourceError(f"{path}: not a kind of file that holds depth; use {', '.join(FILE_SUFFIXES)}")


def _open_bag(path: Path, options: SourceOptions) -> DepthSource:
    """RealSense's own recordings are bags too, of which only its SDK knows the depth unit and the lens."""
    from sensors.files.ros.bag import Bag
    from sensors.files.ros.recording import RosRecording

    may_be_realsense = path.suffix.lower() in READERS and path.is_file()
    try:
        bag = Bag(path)
    except SourceError:
        if may_be_realsense and find_spec("pyrealsense2"):
            return SdkRecording(path)
        raise
    with ExitStack() as unless_read:
        unless_read.callback(bag.close)
        if may_be_realsense and any(topic.startswith("/device_0/sensor_") for topic in bag.types):
            return SdkRecording(path)
        recording = RosRecording(bag, options)
        unless_read.pop_all()
        return recording
