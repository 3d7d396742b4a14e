"""Open3D's `intrinsic.json` with our additions. Our `.mkv` files carry the same object in a tag."""

import json
import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sensors.camera_limits import CameraLimits
from sensors.errors import SourceError, one_line, reading
from sensors.files.calibration_keys import stated_distortion, stated_unit_mm
from sensors.files.limits import MAX_JSON_MB, check_file_size
from sensors.frame import ROTATIONS_DEG, DepthFrame
from sensors.lens import Intrinsics

SIDECAR_NAME = "intrinsic.json"
FORMAT_VERSION = 1
_LIMIT_KEYS = ("near_limit_mm", "noise_at_1m_mm")
_MIN_FOCAL_PX = 20
"""Less is a focal length in millimetres, or one divided by the image's width."""


@dataclass(frozen=True)
class Calibration:
    """All of a frame but its pixels and its time."""

    intrinsics: Intrinsics
    unit_mm: float | None = None
    camera: str = ""
    limits: CameraLimits = CameraLimits()
    rotation_deg: int | None = None

    @classmethod
    def of(cls, frame: DepthFrame) -> "Calibration":
        return cls(frame.intrinsics, frame.unit_mm, frame.camera, frame.limits, frame.rotation_deg)

    def frame(self, depth: np.ndarray, timestamp_s: float, origin: str) -> DepthFrame:
        about = self.unit_mm or 1.0, timestamp_s, self.camera, origin, self.limits, self.rotation_deg
        return DepthFrame(depth, self.intrinsics, *about)

    def to_json(self) -> dict[str, Any]:
        intrinsics = self.intrinsics
        matrix = intrinsics.fx, 0, 0, 0, intrinsics.fy, 0, intrinsics.cx, intrinsics.cy, 1
        limits = zip(_LIMIT_KEYS, astuple(self.limits), strict=True)
        rotation = {} if self.rotation_deg is None else {"rotate": int(self.rotation_deg)}
        return {
            "format_version": FORMAT_VERSION,
            "width": int(intrinsics.width),
            "height": int(intrinsics.height),
            "intrinsic_matrix": [float(x) for x in matrix],
            "distortion": list(intrinsics.distortion),
            "depth_unit_mm": float(self.unit_mm or 1),
            "camera": self.camera,
            **{key: float(value) for key, value in limits if value},
            **rotation,
        }

    @classmethod
    def from_json(cls, fields: Any) -> "Calibration":
        """Raises ValueError with the key at fault."""
        if not isinstance(fields, dict) or not fields.keys() >= {"width", "height", "intrinsic_matrix"}:
            raise ValueError('it must be an object with "width", "height" and "intrinsic_matrix"')
        if fields.get("format_version") is not None and _number(fields, "format_version") > FORMAT_VERSION:
            raise ValueError(f"format version {fields['format_version']} needs a newer DepthFace")
        matrix = _numbers(fields, "intrinsic_matrix")
        if len(matrix) != 9 or any(matrix[i] for i in (1, 2, 3, 5)) or matrix[8] != 1:
            raise ValueError('"intrinsic_matrix" must be by columns: [fx, 0, 0, 0, fy, 0, cx, cy, 1]')
        fx, fy, cx, cy = (matrix[i] for i in (0, 4, 6, 7))
        check_focal_lengths(fx, fy)
        width, height = int(_number(fields, "width")), int(_number(fields, "height"))
        intrinsics = Intrinsics(width, height, fx, fy, cx, cy, stated_distortion(fields))
        limits = CameraLimits(*(_number(fields, key) if fields.get(key) else 0.0 for key in _LIMIT_KEYS))
        if (rotation_deg := fields.get("rotate")) not in (None, *ROTATIONS_DEG):
            raise ValueError('"rotate" must be 0, 90, 180 or 270')
        return cls(intrinsics, stated_unit_mm(fields), str(fields.get("camera") or ""), limits, rotation_deg)


@dataclass(frozen=True)
class Sidecar:
    """What an `intrinsic.json` says of the images beside it."""

    path: Path
    calibration: Calibration
    timestamps_s: tuple[float, ...] = ()
    exceptions: Mapping[str, Calibration] = field(default_factory=dict)
    """By file name, the images that differ from the rest."""

    def of(self, image: Path) -> Calibration:
        return self.exceptions.get(image.name, self.calibration)


def read_sidecar(path: Path) -> Sidecar:
    with reading(path, "JSON", RecursionError):
        check_file_size(path, MAX_JSON_MB, "check that it is the right file")
        try:
            fields = json.loads(path.read_bytes())
        except json.JSONDecodeError as error:
            raise SourceError(
                f"{path}: not plain JSON at line {error.lineno}, column {error.colno} ({error.msg}); "
                "correct the file, which may hold no comment and no trailing comma"
            ) from error
    try:
        calibration = Calibration.from_json(fields)
        timestamps_s = _numbers(fields, "timestamps")
        if sorted(timestamps_s) != list(timestamps_s):
            raise ValueError('"timestamps" must not decrease')
        images = fields.get("images") or {}
        if not isinstance(images, dict):
            raise ValueError('"images" must be an object with file names as keys')
        exceptions = {name: Calibration.from_json(entry) for name, entry in images.items()}
    except ValueError as error:
        raise SourceError(f"{path}: {one_line(error)}; correct the file") from error
    return Sidecar(path, calibration, timestamps_s, exceptions)


def check_focal_lengths(fx: float, fy: float) -> None:
    if min(fx, fy) < _MIN_FOCAL_PX:
        raise ValueError(f"focal lengths are in pixels and at least {_MIN_FOCAL_PX}, not {min(fx, fy):g}")


def check_centre(lens: Intrinsics) -> None:
    """For the lens of a whole sensor. That of a crop may have its centre anywhere."""
    if not (0 < lens.cx < lens.width and 0 < lens.cy < lens.height):
        raise ValueError(
            f"its centre ({lens.cx:g}, {lens.cy:g}) lies outside its {lens.width}x{lens.height} pixels"
        )


def _numbers(fields: dict[str, Any], key: str) -> tuple[float, ...]:
    try:
        values = tuple(np.array([] if fields.get(key) is None else fields[key], float).ravel().tolist())
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f'"{key}" must hold numbers') from error
    if not all(map(math.isfinite, values)):
        raise ValueError(f'"{key}" must hold finite numbers')
    return values


def _number(fields: dict[str, Any], key: str) -> float:
    values = _numbers(fields, key)
    if len(values) != 1 or values[0] <= 0:
        raise ValueError(f'"{key}" must be one positive number')
    return values[0]
