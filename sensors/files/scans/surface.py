"""A scan as its file stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sensors.files.limits import check_point_count


@dataclass(frozen=True, eq=False)
class Surface:
    """In the file's own axes and unit."""

    vertices: np.ndarray
    """(V, 3)"""
    triangles: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """(T, 3), of which a point cloud has none."""
    drawn_scale: float = 1.0
    """How much the file's transforms have enlarged the coordinates, where that may be only for show."""

    def __post_init__(self) -> None:
        # The rasterizer does not check its indices.
        if len(self.triangles) and not 0 <= self.triangles.min() <= self.triangles.max() < len(self.vertices):
            raise ValueError("a face names a vertex that is not there")

    @classmethod
    def of_mesh(cls, vertices: np.ndarray, triangles: np.ndarray) -> "Surface":
        """Without the vertices that no triangle uses, which belong to other meshes of the same file."""
        surface = cls(vertices, triangles)
        return surface.within(~surface.loose) if len(triangles) else surface

    @classmethod
    def joined(cls, parts: Sequence["Surface"]) -> "Surface":
        parts = parts or [cls(np.empty((0, 3)))]
        starts = np.cumsum([0, *(len(part.vertices) for part in parts)])
        check_point_count(starts[-1])
        if len(parts) == 1:
            return parts[0]
        triangles = [part.triangles + start for part, start in zip(parts, starts, strict=False)]
        vertices = np.concatenate([part.vertices for part in parts])
        largest = max(parts, key=lambda part: len(part.vertices))
        return cls(vertices, np.concatenate(triangles), largest.drawn_scale)

    @cached_property
    def loose(self) -> np.ndarray:
        """(V,) whether a vertex is in no triangle, as those of a point cloud are."""
        return np.bincount(self.triangles.ravel(), minlength=len(self.vertices)) == 0

    def within(self, kept: np.ndarray) -> "Surface":
        """The vertices that are `kept` (V,), and the triangles between them."""
        if kept.all():
            return self
        triangles = self.triangles[kept[self.triangles].all(axis=1)]
        return replace(self, vertices=self.vertices[kept], triangles=(np.cumsum(kept) - 1)[triangles])


def fans(corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Triangles (T, 3) of polygons, from all their corners in a row and the number that each has."""
    starts = np.repeat(np.cumsum(sizes) - sizes, sizes)
    third = np.flatnonzero(np.arange(len(corners)) >= starts + 2)
    return np.column_stack([corners[starts[third]], corners[third - 1], corners[third]]).astype(np.int64)
