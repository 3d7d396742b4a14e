"""Other programs' calibration files: ROS and OpenCV YAML, and the Azure Kinect's JSON."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sensors.errors import SourceError, one_line, reading
from sensors.files.calibration import check_focal_lengths
from sensors.files.kinect_calibration import KINECT_MODES, kinect_intrinsics
from sensors.files.limits import MAX_LENS_FILE_MB, check_file_size
from sensors.lens import Intrinsics

Lenses = Callable[[int, int], list[Intrinsics]]
"""All that a file describes. It is given the image's width and height, in case it states none."""

_YAML_SUFFIXES = (".yaml", ".yml")
_KINECT_KEY = b'"CalibrationInformation"'
# In lower case and without underscores. Of a Kinect v2's two cameras, the infrared one measures depth.
_MATRIX_KEYS = ("cameramatrix", "k", "intrinsicmatrix", "intrinsics", "mtx")
_DISTORTION_KEYS = ("distortioncoefficients", "distcoeffs", "distcoeff", "distortion", "dist", "d")
_RADIAL_MODELS = ("", "plumb_bob", "rational_polynomial")


def read_lens_file(path: Path) -> Lenses | None:
    """None for a file that is none of these, and so should be an `intrinsic.json`."""
    is_yaml = path.suffix.lower() in _YAML_SUFFIXES
    with reading(path, "a calibration file", RecursionError):
        with path.open("rb") as file:
            if not is_yaml and _KINECT_KEY not in file.read(256):
                return None
        check_file_size(path, MAX_LENS_FILE_MB, "check that it is the right file")
        text = path.read_text("utf-8-sig", "replace")
        try:
            if is_yaml:
                return _yaml_lenses(path, text)
            modes = [kinect_intrinsics(text.encode(), mode) for mode in KINECT_MODES.values()]
        except (ValueError, OverflowError) as error:
            raise SourceError(f"{path}: {one_line(error)}; correct the file") from error
        return lambda *_: modes


def _yaml_lenses(path: Path, text: str) -> Lenses:
    document = _first_document(path, text)
    if not isinstance(document, dict):
        raise ValueError("it holds no keys")
    fields = {str(key).lower().replace("_", ""): value for key, value in document.items()}
    matrix = _numbers(fields, _MATRIX_KEYS)
    if len(matrix) != 9 or any(matrix[i] for i in (3, 6, 7)) or matrix[8] != 1:
        raise ValueError("it needs a camera_matrix or K, by rows: [fx, 0, cx, 0, fy, cy, 0, 0, 1]")
    fx, fy, cx, cy = (matrix[i] for i in (0, 4, 2, 5))
    check_focal_lengths(fx, fy)
    distortion, model = _numbers(fields, _DISTORTION_KEYS), fields.get("distortionmodel", "")
    if any(distortion) and (model not in _RADIAL_MODELS or fields.get("fisheyemodel", "0") != "0"):
        raise ValueError(f"only the lens models {' and '.join(_RADIAL_MODELS[1:])} are supported")
    size = _numbers(fields, ("imagewidth", "width")) + _numbers(fields, ("imageheight", "height"))
    width, height = size if len(size) == 2 else (0, 0)
    # OpenCV pads its 8 coefficients with zeros for the terms that were not calibrated.
    lens = Intrinsics(width, height, fx, fy, cx, cy, tuple(np.trim_zeros(distortion, "b")))
    return lambda width, height: [lens if lens.width else replace(lens, width=width, height=height)]


def _first_document(path: Path, text: str) -> Any:
    import yaml  # most images come with JSON, and start sooner without it

    # OpenCV's first line is no valid directive. The base loader passes over its tags, and builds only text.
    with reading(path, "a calibration file", yaml.YAMLError):
        return next(yaml.load_all(re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE), yaml.BaseLoader), None)


def _numbers(fields: dict[str, Any], keys: tuple[str, ...]) -> list[Any]:
    """Under the first of these keys: a number, a list, a list of rows, or a matrix with its `data`."""
    key = next((key for key in keys if key in fields), "")
    value = fields.get(key, [])
    value = value.get("data", []) if isinstance(value, dict) else value
    rows = value[:16] if isinstance(value, list) else [value]
    cells = [cell for row in rows for cell in (row[:16] if isinstance(row, list) else [row])]
    try:
        return [float(cell) for cell in cells]
    except (TypeError, ValueError) as error:
        raise ValueError(f"its {key} must hold numbers") from error
