"""Sizes above which a file is refused before it is loaded."""

from pathlib import Path

from sensors.errors import SourceError

MAX_FRAME_SIDE_PX = 4096
"""Depth cameras give at most 1280 pixels a side, and depth aligned to a 4K colour camera 4096."""
MAX_SCAN_MB = 256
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
