"""A scanner's grid of points: FRGC's .abs and the Bosphorus database's .bnt."""

import re
import struct
from pathlib import Path

import numpy as np

from sensors.files.limits import check_frame_size, check_point_count, read_unpacked
from sensors.files.scans.surface import Surface

_ABS_HEADER = re.compile(r"\s*(\d+)\s+rows\s+(\d+)\s+columns\s+pixels \(flag X Y Z\):")
_ABS_HEADER_BYTES = 256
_BNT_HEADER = struct.Struct("<HHdH")
"""Rows, columns, the z that marks the background, and the length of the photograph's file name."""
_BNT_PLANES = 5
"""x, y, z, and a place in the photograph."""


def read_abs(path: Path) -> Surface:
    """After the header come all the flags, where 0 is no measurement, then all x, all y and all z."""
    if not (
        header := _ABS_HEADER.match(read_unpacked(path, _ABS_HEADER_BYTES).decode("utf-8-sig", "replace"))
    ):
        raise ValueError("it does not begin with its rows, its columns and 'pixels (flag X Y Z):'")
    rows, columns = map(int, header.groups())
    check_frame_size(path, columns, rows)
    check_point_count(rows * columns)
    text = read_unpacked(path).decode("utf-8-sig", "replace")
    planes = _planes(np.fromstring(text[header.end() :], sep=" "), 4, rows, columns)
    return _meshed(planes[1:], planes[0] != 0)


def read_bnt(path: Path) -> Surface:
    if len(header := read_unpacked(path, _BNT_HEADER.size)) < _BNT_HEADER.size:
        raise ValueError("it ends within its header")
    rows, columns, background, name_length = _BNT_HEADER.unpack(header)
    check_frame_size(path, columns, rows)
    check_point_count(rows * columns)
    # The name is followed by a 32-bit count of the numbers.
    values = np.frombuffer(read_unpacked(path), "<f8", offset=_BNT_HEADER.size + name_length + 4)
    planes = _planes(values, _BNT_PLANES, rows, columns)
    return _meshed(planes[:3], planes[2] != background)


def _planes(values: np.ndarray, count: int, rows: int, columns: int) -> np.ndarray:
    if len(values) != count * rows * columns:
        raise ValueError(f"its header promises {count * rows * columns} numbers, and it has {len(values)}")
    return values.reshape(count, rows, columns)


def _meshed(xyz: np.ndarray, measured: np.ndarray) -> Surface:
    from sensors.geometry.point_cloud import grid_triangles  # slow to import

    points = np.moveaxis(np.where(measured, xyz, np.nan), 0, 2)
    return Surface(points.reshape(-1, 3), grid_triangles(points))
