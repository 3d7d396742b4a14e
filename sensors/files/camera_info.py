"""The lens that ROS's `sensor_msgs/CameraInfo` describes, in a recording or as YAML."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensors.files.calibration import check_focal_lengths
from sensors.lens import Intrinsics

_RADIAL_MODELS = ("", "plumb_bob", "rational_polynomial")


def sensor_lens(
    width: int, height: int, matrix: Sequence[float], distortion: Sequence[float], model: str
) -> Intrinsics:
    """Of the whole sensor, from its matrix by rows. Raises ValueError."""
    if len(matrix) != 9 or any(matrix[i] for i in (3, 6, 7)) or matrix[8] != 1:
        raise ValueError("it needs a camera_matrix or K, by rows: [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    fx, fy, cx, cy = (float(matrix[i]) for i in (0, 4, 2, 5))
    check_focal_lengths(fx, fy)
    if any(distortion) and model not in _RADIAL_MODELS:
        raise ValueError(f"only the lens models {' and '.join(_RADIAL_MODELS[1:])} are supported")
    # OpenCV pads its 8 coefficients with zeros for the terms that were not calibrated.
    return Intrinsics(width, height, fx, fy, cx, cy, tuple(np.trim_zeros(list(distortion), "b")))


def published_lenses(sensor: Intrinsics, region: Sequence[int], binning: Sequence[int]) -> list[Intrinsics]:
    """One for each size of image that a driver may send with this message.

    By ROS's rule the `region` (left, top, width, height) is cut out and then binned, and 0 means neither.
    Some drivers state a lens to which they have done that already, so the sensor's own is listed too.
    """
    lens = sensor.cropped(*region) if all(region[2:]) else sensor
    across, down = (max(factor, 1) for factor in binning)
    lens = replace(lens, width=lens.width // across, fx=lens.fx / across, cx=lens.cx / across)
    return [sensor, replace(lens, height=lens.height // down, fy=lens.fy / down, cy=lens.cy / down)]
