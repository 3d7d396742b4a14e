"""Sizes above which a file is refused before it is loaded."""

import gzip
from pathlib import Path

from sensors.errors import SourceError

MAX_FRAME_SIDE_PX = 4096
"""Depth cameras give at most 1280 pixels a side, and depth aligned to a 4K colour camera 4096."""
MAX_SCAN_MB = 256
"""Also once unpacked."""
MAX_SCAN_POINTS = 10_000_000
MAX_PGM_MB = 100
"""The largest frame as text."""
MAX_LENS_FILE_MB = 1
MAX_JSON_MB = 64
"""A day of timestamps at 30 frames a second."""


def check_frame_size(path: Path, width: int, height: int) -> None:
    if not (0 < width <= MAX_FRAME_SIDE_PX and 0 < height <= MAX_FRAME_SIDE_PX):
        raise SourceError(
            f"{path}: frames may have 1 to {MAX_FRAME_SIDE_PX} pixels a side, not {width}x{height}; "
            "crop them to the head"
        )


def check_file_size(path: Path, limit_mb: int, remedy: str) -> None:
    if path.stat().st_size > limit_mb * 2**20:
        raise SourceError(f"{path}: larger than the limit of {limit_mb} MB; {remedy}")


def check_scan_size(path: Path, *companions: Path) -> None:
    if sum(file.stat().st_size for file in (path, *companions)) > MAX_SCAN_MB * 2**20:
        raise _scan_too_large(path)


def check_point_count(count: int) -> None:
    if count > MAX_SCAN_POINTS:
        raise ValueError(f"it has more than the limit of {MAX_SCAN_POINTS:,} points")


def read_unpacked(path: Path) -> bytes:
    """A scan's bytes, whether or not gzip has packed them, which VRML allows under any name."""
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            return file.read()
        content = gzip.GzipFile(fileobj=file).read(MAX_SCAN_MB * 2**20 + 1)
    if len(content) > MAX_SCAN_MB * 2**20:
        raise _scan_too_large(path)
    return content


def _scan_too_large(path: Path) -> SourceError:
    return SourceError(
        f"{path}: larger than the limit of {MAX_SCAN_MB} MB; crop it to the head, or decimate it"
    )
