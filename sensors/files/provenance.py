"""The mark by which DepthFace knows its own files. A file's name proves nothing."""

import json
import os
import stat
import struct
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sensors.errors import DepthFaceError

MARK = "Written by DepthFace"
_HEAD_BYTES = 512
_PNG_HEADER_BYTES = 33
"""The signature and the IHDR chunk, which must come first."""


def marked_png(pixels: np.ndarray) -> bytes:
    """A grey (height, width) or RGB (height, width, 3) image."""
    png = cv2.imencode(".png", pixels if pixels.ndim == 2 else pixels[..., ::-1])[1].tobytes()
    # OpenCV writes no text chunks, and Pillow, which does, is slower at a camera's frame rate.
    text = f"Comment\0{MARK}".encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]


def marked_json(fields: dict[str, Any], indent: int | None = None) -> bytes:
    return json.dumps({"comment": MARK} | fields, indent=indent).encode()


def marked_ply(ply: bytes) -> bytes:
    magic, encoding, rest = ply.split(b"\n", 2)
    return b"\n".join([magic, encoding, f"comment {MARK}".encode(), rest])


def is_marked(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(_HEAD_BYTES)


def check_replaceable(
    paths: Iterable[Path],
    overwrite: bool,
    is_ours: Callable[[Path], bool] = is_marked,
    kind: type[DepthFaceError] = DepthFaceError,
) -> None:
    """Raises if any of these exists, unless `overwrite` is set and it is ours or empty."""
    taken = [path for path in paths if os.path.lexists(path)]
    for path in taken:
        try:
            if not stat.S_ISREG((status := path.lstat()).st_mode):
                raise kind(
                    f"{path} is not an ordinary file, so it is never overwritten; choose another place"
                )
            replaceable = not status.st_size or is_ours(path)
        except OSError:
            replaceable = False
        if not replaceable:
            raise kind(
                f"{path} exists and is not marked as DepthFace's own, so it is never overwritten; "
                "choose another place, or remove it yourself"
            )
    if taken and not overwrite:
        raise kind(f"{taken[0]} exists; choose another place, or overwrite it", option="overwrite")
