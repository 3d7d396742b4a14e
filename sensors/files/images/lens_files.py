"""Other programs' calibration files: ROS and OpenCV YAML, and the Azure Kinect's JSON."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sensors.errors import FrameError, SourceError, one_line, reading
from sensors.files.calibration import Calibration, Sidecar, check_centre
from sensors.files.calibration_keys import by_plain_key, numbers_at, stated_distortion, stated_unit_mm
from sensors.files.camera_info import published_lenses, sensor_lens
from sensors.files.kinect_calibration import KINECT_MODES, kinect_intrinsics
from sensors.files.limits import MAX_LENS_FILE_MB, check_file_size
from sensors.lens import Intrinsics

Lenses = Callable[[int, int], list[Intrinsics]]
"""All that a file describes. It is given the image's width and height, in case it states none."""

_YAML_SUFFIXES = (".yaml", ".yml")
_KINECT_KEY = b'"CalibrationInformation"'
_MATRIX_KEYS = ("cameramatrix", "k", "intrinsicmatrix", "intrinsics", "mtx")


def read_lens_file(path: Path) -> tuple[Lenses, Sidecar | None] | None:
    """With a sidecar if it states the unit. None for any other file, which should be an `intrinsic.json`."""
    is_yaml = path.suffix.lower() in _YAML_SUFFIXES
    with reading(path, "a calibration file", RecursionError):
        with path.open("rb") as file:
            if not is_yaml and _KINECT_KEY not in file.read(256):
                return None
        check_file_size(path, MAX_LENS_FILE_MB, "check that it is the right file")
        text = path.read_text("utf-8-sig", "replace")
        try:
            if is_yaml:
                return _read_yaml(path, text)
            modes = [kinect_intrinsics(text.encode(), mode) for mode in KINECT_MODES.values()]
        except (ValueError, OverflowError) as error:
            raise SourceError(f"{path}: {one_line(error)}; correct the file") from error
        return lambda *_: modes, None


def _read_yaml(path: Path, text: str) -> tuple[Lenses, Sidecar | None]:
    document = _first_document(text)
    if not isinstance(document, dict):
        raise ValueError("it holds no keys")
    fields = by_plain_key(document)
    size = numbers_at(fields, "imagewidth", "width") + numbers_at(fields, "imageheight", "height")
    model = "fisheye" if fields.get("fisheyemodel", "0") != "0" else fields.get("distortionmodel", "")
    width, height = map(int, size) if len(size) == 2 else (0, 0)
    sensor = sensor_lens(width, height, numbers_at(fields, *_MATRIX_KEYS), stated_distortion(fields), model)
    unit_mm = stated_unit_mm(fields)
    sidecar = Sidecar(path, Calibration(sensor, unit_mm)) if unit_mm else None
    if not (width and height):
        return partial(_fitted, path, sensor), sidecar
    check_centre(sensor)
    roi = by_plain_key(fields["roi"]) if isinstance(fields.get("roi"), dict) else {}
    region = [int(sum(numbers_at(roi, key))) for key in ("xoffset", "yoffset", "width", "height")]
    binning = [int(sum(numbers_at(fields, key))) for key in ("binningx", "binningy")]
    lenses = published_lenses(sensor, region, binning)
    return lambda *_: lenses, sidecar


def _fitted(path: Path, lens: Intrinsics, width: int, height: int) -> list[Intrinsics]:
    """A calibration that states no size shows it by its centre, which is near the image's middle."""
    if not (width / 3 < lens.cx < 2 * width / 3 and height / 3 < lens.cy < 2 * height / 3):
        raise FrameError(
            f"the centre ({lens.cx:g}, {lens.cy:g}) in {path} is not near the middle of {width}x{height} "
            "pixels, so it describes images of another size; give this image's own intrinsics"
        )
    return [replace(lens, width=width, height=height)]


def _first_document(text: str) -> Any:
    import yaml  # most images come with JSON, and start sooner without it

    # OpenCV's first line is no valid directive. The base loader passes over its tags, and builds only text.
    try:
        return next(yaml.load_all(re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE), yaml.BaseLoader), None)
    except yaml.YAMLError as error:
        raise ValueError(f"not YAML in UTF-8 ({one_line(error)})") from error
