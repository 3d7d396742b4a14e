"""Pixels from `sensor_msgs/Image` and `CompressedImage`, and the lens from `CameraInfo`."""

import struct
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from sensors.errors import SourceError
from sensors.files.camera_info import published_lenses, sensor_lens
from sensors.files.images.pixels import read_picture
from sensors.files.limits import check_frame_size
from sensors.lens import Intrinsics

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
DEPTH_ENCODINGS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_COMPRESSED_DEPTH_HEADER = struct.Struct("<4xff")
"""Before the PNG. Floats are stored as a / z + b, and these are a and b."""


def encoding_of(image: Any) -> str:
    return image.encoding if hasattr(image, "encoding") else image.format.partition(";")[0]


def depth_values(image: Any, path: Path) -> np.ndarray:
    """(height, width) integers or floats."""
    if hasattr(image, "encoding"):
        check_frame_size(path, image.width, image.height)
        kind = np.dtype((">" if image.is_bigendian else "<") + DEPTH_ENCODINGS[image.encoding])
        # Rows may be padded.
        step = len(image.data) // image.height
        return np.ascontiguousarray(
            image.data.reshape(image.height, step)[:, : image.width * kind.itemsize]
        ).view(kind)
    if "rvl" in image.format:
        raise SourceError(f"{path}: its depth is compressed as RVL; record it as PNG, or uncompressed")
    if "compressedDepth" not in image.format:
        return read_picture(path, BytesIO(image.data))
    values = read_picture(path, BytesIO(image.data[_COMPRESSED_DEPTH_HEADER.size :]))
    if encoding_of(image) != "32FC1":
        return values
    a, b = _COMPRESSED_DEPTH_HEADER.unpack_from(image.data)
    return a / np.where(values > 0, values - b, np.nan)


def is_calibrated(info: Any) -> bool:
    return bool(_array(info, "k")[0])


def lenses_of(info: Any, rectified: bool) -> list[Intrinsics]:
    """A rectified image has no distortion, and the projection matrix in place of the camera's own."""
    matrix, projection = _array(info, "k"), _array(info, "p").reshape(3, 4)[:, :3].ravel()
    matrix = projection if rectified and projection[0] else matrix
    distortion = [] if rectified else _array(info, "d").tolist()
    sensor = sensor_lens(info.width, info.height, matrix.tolist(), distortion, info.distortion_model)
    region = info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height
    return published_lenses(sensor, region, (info.binning_x, info.binning_y))


def _array(info: Any, name: str) -> np.ndarray:
    """ROS 1 spells these fields in capitals."""
    return getattr(info, name if hasattr(info, name) else name.upper())
