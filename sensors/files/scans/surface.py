"""A scan as its file stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sensors.files.limits import check_point_count


@dataclass(frozen=True, eq=False)
class Surface:
    """In the file's own axes and unit."""

    vertices: np.ndarray
    """(V, 3)"""
    triangles: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """(T, 3), of which a point cloud has none."""

    def __post_init__(self) -> None:
        # The rasterizer does not check its indices.
        if len(self.triangles) and not 0 <= self.triangles.min() <= self.triangles.max() < len(self.vertices):
            raise ValueError("a face names a vertex that is not there")

    @classmethod
    def joined(cls, parts: Sequence["Surface"]) -> "Surface":
        """The meshes among the parts or, if there are none, the point clouds."""
        parts = [part for part in parts if len(part.triangles)] or parts or [cls(np.empty((0, 3)))]
        starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
        check_point_count(starts[-1])
        if len(parts) == 1:
            return parts[0]
        triangles = [part.triangles + start for part, start in zip(parts, starts, strict=False)]
        return cls(np.concatenate([part.vertices for part in parts]), np.concatenate(triangles))

    def within(self, kept: np.ndarray) -> "Surface":
        """The vertices that are `kept` (V,), and the triangles between them."""
        if kept.all():
            return self
        triangles = self.triangles[kept[self.triangles].all(axis=1)]
        return Surface(self.vertices[kept], (np.cumsum(kept) - 1)[triangles])
