"""The pixels of one depth image: a 16-bit PNG or PGM, a TIFF, a NumPy array or a RealSense snapshot."""

import re
import warnings
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np
from PIL import Image

from sensors.errors import SourceError, reading
from sensors.files.images.realsense_snapshot import RAW_SUFFIX, read_snapshot_values
from sensors.files.limits import MAX_PGM_MB, check_file_size, check_frame_size
from sensors.frame import MAX_UNIT_MM, MIN_UNIT_MM

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".pgm", ".npy", RAW_SUFFIX)
_DEPTH_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_LARGEST_STEP_COUNT = np.iinfo(np.uint16).max
_PGM_HEADER = re.compile(rb"P([25])" + 3 * rb"(?:\s|#[^\n\r]*+)++(\d{1,9})" + rb"(?:\r\n|\s)")
_FINE_UNIT_MM = 0.1
"""Below any depth camera's noise, and 16 bits of it still reach 6.5 m."""


def read_depth_values(path: Path) -> np.ndarray:
    """The (height, width) values as stored, integers or floats."""
    readers = {".npy": _read_array, ".pgm": _read_pgm, RAW_SUFFIX: read_snapshot_values}
    return readers.get(path.suffix.lower(), read_picture)(path)


def measured(values: np.ndarray) -> np.ndarray:
    """Where the stored values are distances."""
    return np.isfinite(values) & (values > 0) & (values != np.uint16(_LARGEST_STEP_COUNT))


def to_steps(values: np.ndarray, unit_mm: float, step_mm: float | None = None) -> tuple[np.ndarray, float]:
    """Values as uint16 and the length of one step. Integers that fit are kept as they are."""
    if (
        values.dtype.kind in "iu"
        and values.max() <= _LARGEST_STEP_COUNT
        and MIN_UNIT_MM <= unit_mm <= MAX_UNIT_MM
    ):
        return np.maximum(values, 0).astype(np.uint16), unit_mm
    with np.errstate(over="ignore"):
        z_mm = values.astype(np.float64) * unit_mm
    z_mm[~((z_mm > 0) & (z_mm < _LARGEST_STEP_COUNT * (step_mm or 1.0)))] = 0
    step_mm = step_mm or (_FINE_UNIT_MM if z_mm.max() < (_LARGEST_STEP_COUNT - 1) * _FINE_UNIT_MM else 1.0)
    return np.rint(z_mm / step_mm).astype(np.uint16), step_mm


def read_picture(path: Path, content: BinaryIO | None = None) -> np.ndarray:
    """A PNG or TIFF: the file itself, or some `content` of it."""
    with reading(path, "a PNG or TIFF image", SyntaxError), warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(content or path, formats=("PNG", "TIFF"))
        except Image.DecompressionBombError as error:
            raise SourceError(
                f"{path}: far too many pixels for a depth frame; crop it to the head"
            ) from error
        except Image.UnidentifiedImageError as error:
            raise SourceError(
                f"{path}: cut short, or not a 16-bit PNG or a 16- or 32-bit TIFF; "
                "copy it again, or save the raw depth as one of those or as .npy"
            ) from error
        with image:
            check_frame_size(path, *image.size)
            if image.mode not in _DEPTH_MODES:
                raise _not_measurements(path)
            if getattr(image, "n_frames", 1) > 1:
                raise SourceError(f"{path}: holds several images; save them one a file, in a folder")
            return np.asarray(image)


def _read_pgm(path: Path) -> np.ndarray:
    """Not through Pillow, which stretches the values to 65535 if the file states a smaller maximum."""
    with reading(path, "a 16-bit PGM image"):
        check_file_size(path, MAX_PGM_MB, "crop it to the head")
        content = path.read_bytes()
        if not (header := _PGM_HEADER.match(content)):
            raise ValueError("it does not begin with P5 or P2, its size and its maximum")
        kind, width, height, maximum = map(int, header.groups())
        check_frame_size(path, width, height)
        if maximum < 256:
            raise _not_measurements(path)
        body, size = content[header.end() :], 2 * width * height
        if kind == 2:
            values = np.fromstring(re.sub(rb"#.*", b"", body), np.int64, sep=" ")
        else:
            # Some programs end the pixels with a new line.
            values = np.frombuffer(body[:size] if body[size:] in (b"\n", b"\r\n") else body, ">u2")
        if len(values) != width * height:
            raise ValueError(f"its header promises {width * height} pixels, and it has {len(values)}")
        values = values.reshape(height, width)
        return values.byteswap() if kind == 5 and _is_little_endian(values) else values


def _is_little_endian(values: np.ndarray) -> bool:
    """Against the standard, as libfreenect and many scripts write it. Read wrongly, a surface is noise."""

    def roughness(image: np.ndarray) -> float:
        pairs = measured(image[:, 1:]) & measured(image[:, :-1])
        return float(np.log1p(np.abs(np.diff(image.astype(np.float32))[pairs])).sum())

    # With no lower bytes at all, the values would only shrink, and look smoother for that.
    return bool((values % 256).any()) and roughness(values.byteswap()) < roughness(values)


def _read_array(path: Path) -> np.ndarray:
    with reading(path, "a NumPy array of numbers", TokenError, SyntaxError):
        mapped = np.lib.format.open_memmap(path, mode="r")
    values = mapped.squeeze() if mapped.ndim > 2 else mapped
    if values.dtype.itemsize == 1:
        raise _not_measurements(path)
    if values.ndim != 2 or values.dtype.kind not in "iuf":
        raise SourceError(
            f"{path}: holds {mapped.dtype} {mapped.shape}; save one (height, width) array of numbers a file"
        )
    check_frame_size(path, values.shape[1], values.shape[0])
    return np.array(values)


def _not_measurements(path: Path) -> SourceError:
    return SourceError(
        f"{path}: an 8-bit or colour picture holds no distances; save the raw depth as a 16-bit PNG or .npy"
    )
