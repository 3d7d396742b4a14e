"""Wavefront OBJ: its vertices and faces."""

from array import array
from pathlib import Path

import numpy as np

from sensors.files.limits import check_point_count, occurrences
from sensors.files.scans.surface import Surface, fans


def read_obj(path: Path) -> Surface:
    check_point_count(occurrences(path, b"\nv "))
    coordinates, corners, sizes = array("d"), array("q"), array("q")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            line = line.partition("#")[0]
            while line.endswith("\\\n"):
                line = f"{line[:-2]} {next(file, '').partition('#')[0]}"
            keyword, *words = line.split() or [""]
            try:
                if keyword == "v":
                    x, y, z = map(float, words[:3])
                    coordinates.extend((x, y, z))
                elif keyword == "f":
                    # Indices count from 1 or, if negative, back from the latest vertex.
                    indices = [int(word.partition("/")[0]) for word in words]
                    corners.extend([i + len(coordinates) // 3 if i < 0 else i - 1 for i in indices])
                    sizes.append(len(indices))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from error
    return Surface(np.reshape(coordinates, (-1, 3)), fans(np.asarray(corners), np.asarray(sizes)))
