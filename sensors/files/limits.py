"""Sizes above which a file is refused before it is loaded."""

import gzip
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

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
_MAX_HEADER_BYTES = 2**20
_USUAL_SCAN_BYTES = 32 * 2**20
_SHRINK_IT = "crop it to the head, or decimate it"


class UnreadableError(Exception):
    """A scan that is not damaged, but over a limit, ambiguous or of a kind that is not read.

    Its text is the cause and the remedy, without the file's name.
    """


def check_frame_size(path: Path, width: int, height: int) -> None:
    if not (0 < width <= MAX_FRAME_SIDE_PX and 0 < height <= MAX_FRAME_SIDE_PX):
        raise SourceError(
            f"{path}: frames may have 1 to {MAX_FRAME_SIDE_PX} pixels a side, not {width}x{height}; "
            "crop them to the head"
        )


def check_file_size(path: Path, limit_mb: int, remedy: str) -> None:
    if path.stat().st_size > limit_mb * 2**20:
        raise SourceError(f"{path}: larger than the limit of {limit_mb} MB; {remedy}")


def check_unpacked_size(size_bytes: int) -> None:
    if size_bytes > MAX_SCAN_MB * 2**20:
        raise UnreadableError(f"larger than the limit of {MAX_SCAN_MB} MB; {_SHRINK_IT}")


def check_point_count(count: int) -> None:
    if count > MAX_SCAN_POINTS:
        raise UnreadableError(f"has more than the limit of {MAX_SCAN_POINTS:,} points; {_SHRINK_IT}")


def occurrences(path: Path, text: bytes) -> int:
    """Counted without loading the file. One that spans two blocks is missed."""
    with path.open("rb") as file:
        return sum(block.count(text) for block in iter(partial(file.read, 2**20), b""))


def header_lines(file: BinaryIO, last_keyword: str) -> Iterator[list[str]]:
    """The words of each line, up to the one with this keyword, where the file is left."""
    while file.tell() < _MAX_HEADER_BYTES and (line := file.readline(_MAX_HEADER_BYTES)):
        if words := line.decode("utf-8-sig", "replace").split():
            yield words
            if words[0] == last_keyword:
                return
    raise ValueError(f"its header has no {last_keyword} line")


def read_unpacked(path: Path, first_bytes: int | None = None) -> bytes:
    """A scan's bytes, whether or not gzip has packed them, which VRML allows under any name."""
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            return file.read(first_bytes)
        file.seek(-4, 2)
        stated_size = int.from_bytes(file.read(), "little")
        file.seek(0)
        unpacked = gzip.GzipFile(fileobj=file)
        content = unpacked.read(_USUAL_SCAN_BYTES)
        if len(content) == _USUAL_SCAN_BYTES:
            # Not sooner, since the last bytes of a file that is cut short would pass for a huge size.
            check_unpacked_size(stated_size)
            content += unpacked.read(0 if first_bytes else MAX_SCAN_MB * 2**20 + 1 - len(content))
    check_unpacked_size(len(content))
    return content[:first_bytes]
