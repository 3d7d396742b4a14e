"""A 3D scan as a source: one depth frame of each face in it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sensors.errors import SourceError
from sensors.files.scans.surface import Surface
from sensors.files.scans.viewpoint import Viewpoint
from sensors.frame import DepthFrame
from sensors.source import DepthSource

FaceSearch = Callable[[str, Surface, Sequence[float]], list[Viewpoint]]
"""From a scan's name, its surface and the units that it may have, to a view of each face."""

_PLAUSIBLE_SIZE_MM = (100.0, 50_000.0)
"""From a mask of the face to all that a depth camera sees of a hall."""
_STRAYS = 0.001
"""The share of points at either end of an axis that does not count toward the size."""
_SECONDS_APART = 10.0
"""So that no tracker takes one face's frame for the sequel of another's."""


class Scan(DepthSource):
    """Without a `search`, or if it finds nothing, the one frame shows the scan from +z with y up."""

    def __init__(
        self, path: Path, surface: Surface, unit_mm: float | None, search: FaceSearch | None
    ) -> None:
        self.name = str(path)
        units_mm = _plausible_units_mm(path, surface, unit_mm)
        found = search(self.name, surface, units_mm) if search else []
        self._frames = [
            replace(viewpoint.frame(surface), origin=self.name, timestamp_s=index * _SECONDS_APART)
            for index, viewpoint in enumerate(found or [Viewpoint.from_the_front(surface, units_mm[0])])
        ]
        self.frame_count = len(self._frames)

    def __iter__(self) -> Iterator[DepthFrame]:
        return iter(self._frames)


def _plausible_units_mm(path: Path, surface: Surface, stated_mm: float | None) -> list[float]:
    """Millimetres first, since most scans are of a head."""
    sample = surface.vertices[:: len(surface.vertices) // 100_000 + 1]
    size = float(np.ptp(np.quantile(sample, [_STRAYS, 1 - _STRAYS], axis=0), axis=0).max())
    # Minolta's software, which wrote GavabDB, draws its millimetres at half their size.
    undrawn_mm = float(f"{1 / surface.drawn_scale:.4g}")
    tried_mm = [stated_mm] if stated_mm else list(dict.fromkeys([1.0, undrawn_mm, 10.0, 1000.0]))
    if units_mm := [
        unit for unit in tried_mm if _PLAUSIBLE_SIZE_MM[0] <= size * unit <= _PLAUSIBLE_SIZE_MM[1]
    ]:
        return units_mm
    units = f"in units of {stated_mm:g} mm" if stated_mm else "in metres, centimetres or millimetres"
    raise SourceError(
        f"{path}: {size:g} across, which is neither a head nor a room {units}; "
        "give the millimetres in one unit, such as 0.001 for micrometres",
        option="depth_unit_mm",
    )
