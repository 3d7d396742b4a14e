"""STL, as text or binary. Each triangle has three vertices of its own."""

import re
from pathlib import Path

import numpy as np

from sensors.files.limits import check_point_count
from sensors.files.scans.surface import Surface

_HEADER_BYTES = 84
_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_VERTEX = re.compile(rb"\bvertex\s+([-+.\dni]\S*\s+\S+\s+\S+)")


def read_stl(path: Path) -> Surface:
    """A binary header may begin with "solid" too, but text read as a count promises gigabytes."""
    with path.open("rb") as file:
        promised = int.from_bytes(file.read(_HEADER_BYTES)[-4:], "little")
        if path.stat().st_size >= _HEADER_BYTES + _TRIANGLE.itemsize * promised:
            check_point_count(3 * promised)
            vertices = np.fromfile(file, _TRIANGLE, promised)["corners"].reshape(-1, 3)
        else:
            text = path.read_bytes().lower()
            if text.rfind(b"endsolid") <= text.rfind(b"endfacet"):
                raise ValueError("it ends before its last triangle")
            vertices = np.fromstring(b" ".join(_VERTEX.findall(text)), sep=" ").reshape(-1, 3)
            if len(vertices) != 3 * text.count(b"endfacet"):
                raise ValueError("not every facet has three vertices")
    return Surface(vertices, np.arange(len(vertices)).reshape(-1, 3))
