"""The Point Cloud Library's PCD, in every version: text, binary or compressed."""

import struct
from pathlib import Path

import numpy as np

from sensors.files.limits import UnreadableError, check_point_count, check_unpacked_size, header_lines
from sensors.files.scans.surface import Surface


def read_pcd(path: Path) -> Surface:
    with path.open("rb") as file:
        header = {keyword.upper(): words for keyword, *words in header_lines(file, "DATA")}
        # Before version 0.7 most lines may be absent, and these are PCL's defaults.
        names = [name.lower() for name in header.get("FIELDS") or header.get("COLUMNS", [])]
        sizes, kinds, counts = (
            header.get(keyword, [default] * len(names))
            for keyword, default in (("SIZE", "4"), ("TYPE", "F"), ("COUNT", "1"))
        )
        width, height = (int(header.get(keyword, ["1"])[0]) for keyword in ("WIDTH", "HEIGHT"))
        total = int(header["POINTS"][0]) if "POINTS" in header else width * height
        check_point_count(total)
        if not set(names) >= set("xyz"):
            raise UnreadableError("its points have no x, y and z; give the cloud itself")
        axes = [names.index(axis) for axis in "xyz"]
        fields = zip(names, kinds, sizes, counts, strict=True)
        point = np.dtype([("", f"<{kind.lower()}{size}", (int(count),)) for _, kind, size, count in fields])
        check_unpacked_size(total * point.itemsize)
        match [word.lower() for word in header["DATA"]]:
            case ["ascii"]:
                starts = np.cumsum([0, *map(int, counts)])
                points = np.loadtxt(file, usecols=starts[axes].tolist(), ndmin=2)
            case ["binary"]:
                rows = np.fromfile(file, point, total)
                points = np.column_stack([rows[f"f{axis}"][:, 0] for axis in axes])
            case ["binary_compressed"]:
                points = _unpacked(file.read(), point, total, axes)
            case _:
                raise ValueError("its DATA is not ascii, binary or binary_compressed")
    if len(points) != total:
        raise ValueError(f"its header promises {total} points")
    return Surface(points)


def _unpacked(body: bytes, point: np.dtype, total: int, axes: list[int]) -> np.ndarray:
    """It holds one field of every point, and then the next field."""
    import lzf  # it has no wheel for the newest Pythons, and only these files need it

    packed_size, size = struct.unpack_from("<II", body)
    if size != total * point.itemsize or len(body) < 8 + packed_size:
        raise ValueError("its header and its data differ in size")
    planes = np.dtype([("", point[index], (total,)) for index in range(len(point.names or ()))])
    (fields,) = np.frombuffer(lzf.decompress(body[8 : 8 + packed_size], size) or b"", planes, 1)
    return np.column_stack([fields[axis][:, 0] for axis in axes])
