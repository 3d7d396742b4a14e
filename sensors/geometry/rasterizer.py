"""A z-buffer rasterizer for triangle meshes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numba
import numpy as np

from sensors.lens import Intrinsics

NEAR_MM = 50.0
# Far outside the field of view a distortion polynomial folds back into the image.
MAX_TANGENT = 2.2


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices_mm: np.ndarray
    """(V, 3)"""
    triangles: np.ndarray
    """(T, 3); both sides are drawn."""
    material: np.ndarray | int = 0
    """A label below 256, for all vertices or for each (V,), that is drawn along with the depth."""

    def moved(self, rotation: np.ndarray, translation_mm: np.ndarray | tuple[float, ...]) -> "Mesh":
        return replace(self, vertices_mm=self.vertices_mm @ rotation.T + translation_mm)


@dataclass(frozen=True, eq=False)
class Rendering:
    """What a perfect sensor would see."""

    depth_mm: np.ndarray
    """(height, width) float32 z; 0 where nothing is."""
    material: np.ndarray
    """(height, width) uint8; 0 for the background."""
    lens: Intrinsics


def render(meshes: Iterable[Mesh], lens: Intrinsics, background_mm: np.ndarray | None = None) -> Rendering:
    """Draw meshes, given in camera axes, over a depth image or over nothing.

    Triangles are not clipped, and stay straight under distortion, so they should be small.
    """
    size = (lens.height, lens.width)
    depth = np.zeros(size, np.float32) if background_mm is None else background_mm.astype(np.float32)
    material = np.zeros(size, np.uint8)
    for mesh in meshes:
        points = np.array(mesh.vertices_mm, np.float64)
        reach = np.maximum(np.abs(points[:, 0]), np.abs(points[:, 1]))
        points[(points[:, 2] < NEAR_MM) | (reach > MAX_TANGENT * points[:, 2])] = np.nan
        columns, rows = lens.project(points)
        triangles = np.ascontiguousarray(mesh.triangles, np.int32)
        labels = np.full(len(points), mesh.material, np.uint8)
        _rasterize(columns, rows, 1 / points[:, 2], triangles, labels, depth, material)
    return Rendering(depth, material, lens)


def interpolate(
    columns: np.ndarray,
    rows: np.ndarray,
    z: np.ndarray,
    triangles: np.ndarray,
    values: np.ndarray,
    size_px: tuple[int, int],
    winding: float = 0.0,
) -> np.ndarray:
    """(height, width) float32: the vertices' values over the nearest surface, and 0 off the mesh.

    The vertices (V,) are already projected to pixels, and `z` is positive. A `winding` of 1 draws only the
    triangles that run clockwise in the image, and -1 only the others.
    """
    depth, image = np.zeros((2, *size_px), np.float32)
    u, v, inverse_z, values = np.array([columns, rows, 1 / z, values], np.float64)
    labels = np.zeros(len(z), np.uint8), np.zeros(depth.shape, np.uint8)
    corners = np.ascontiguousarray(triangles, np.int32)
    _rasterize(u, v, inverse_z, corners, labels[0], depth, labels[1], values, image, float(winding))
    return image


@numba.njit(cache=True, nogil=True)
def _rasterize(
    u: np.ndarray,
    v: np.ndarray,
    inverse_z: np.ndarray,
    triangles: np.ndarray,
    labels: np.ndarray,
    depth: np.ndarray,
    material: np.ndarray,
    values: np.ndarray | None = None,
    image: np.ndarray | None = None,
    winding: float = 0.0,
) -> None:
    height, width = depth.shape
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        # As locals, since the compiler cannot know that writing a pixel leaves the vertices alone.
        ua, ub, uc, va, vb, vc = u[a], u[b], u[c], v[a], v[b], v[c]
        area = (ub - ua) * (vc - va) - (uc - ua) * (vb - va)
        if not abs(area) > 1e-12:  # also true of NaN, which marks a vertex out of view
            continue
        if values is not None and area * winding < 0:
            continue
        left, right = int(np.ceil(max(min(ua, ub, uc), 0))), min(max(ua, ub, uc), width - 1)
        top, bottom = int(np.ceil(max(min(va, vb, vc), 0))), min(max(va, vb, vc), height - 1)
        per_area = 1 / area
        for y in range(top, int(np.floor(bottom)) + 1):
            for x in range(left, int(np.floor(right)) + 1):
                to_b = ((x - ua) * (vc - va) - (uc - ua) * (y - va)) * per_area
                to_c = ((ub - ua) * (y - va) - (x - ua) * (vb - va)) * per_area
                to_a = 1 - to_b - to_c
                if min(to_a, to_b, to_c) >= -1e-9:
                    z = 1 / (to_a * inverse_z[a] + to_b * inverse_z[b] + to_c * inverse_z[c])
                    if depth[y, x] == 0 or z < depth[y, x]:
                        if values is not None and image is not None:
                            image[y, x] = to_a * values[a] + to_b * values[b] + to_c * values[c]
                        depth[y, x] = z
                        material[y, x] = labels[a]
