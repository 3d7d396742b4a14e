"""A virtual camera's depth frame of part of a scan.

The frame's pixels are no finer than the scan's sampling, since recognition trusts a face by their size.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import QhullError

from sensors.files.images.pixels import to_steps
from sensors.files.scans.surface import Surface
from sensors.frame import DepthFrame
from sensors.geometry.point_cloud import edge_lengths, visible_surface
from sensors.geometry.pose import FACING_CAMERA
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics

DISTANCE_MM = 600.0
_HALF_VIEW_MM = 240.0
_DEPTHS_MM = (DISTANCE_MM - 150, DISTANCE_MM + 300)
"""From a hand before the face to the shoulders. Anything nearer would hide it for no reason."""
FINEST_PIXEL_MM, _COARSEST_PIXEL_MM = 0.75, 25.0
"""At `DISTANCE_MM`. The coarsest shows no face, but still makes a frame that can be recorded."""
_MESH_QUANTILE = 0.1
"""A mesh has its small triangles where the surface bends, so they tell its resolution, not the flat parts."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """The camera looks at `target_mm` from `DISTANCE_MM` away."""

    unit_mm: float
    """Of the scan's coordinates."""
    target_mm: np.ndarray
    rotation: np.ndarray
    """(3, 3) from the scan's axes to the camera's."""

    @classmethod
    def from_the_front(cls, surface: Surface, unit_mm: float) -> "Viewpoint":
        """For y up and the front toward +z. Of a scan too tall for the view, the top is shown."""
        vertices_mm = surface.vertices * unit_mm
        low, high = vertices_mm.min(axis=0), vertices_mm.max(axis=0)
        aim = np.array([(low[0] + high[0]) / 2, max((low[1] + high[1]) / 2, high[1] - 0.8 * _HALF_VIEW_MM)])
        in_view = (np.abs(vertices_mm[:, :2] - aim) < _HALF_VIEW_MM).all(axis=1)
        front_mm = vertices_mm[in_view, 2].max() if in_view.any() else high[2]
        return cls(unit_mm, np.array([*aim, front_mm]), FACING_CAMERA)

    def in_scan_mm(self, seen_mm: np.ndarray) -> np.ndarray:
        """A point in camera axes, in those of the scan."""
        return (seen_mm - np.array([0, 0, DISTANCE_MM])) @ self.rotation + self.target_mm

    def frame(self, surface: Surface, finest_mm: float = FINEST_PIXEL_MM) -> DepthFrame:
        points_mm = (surface.vertices * self.unit_mm - self.target_mm) @ self.rotation.T + (0, 0, DISTANCE_MM)
        near = _in_view(points_mm, margin=1.2)
        # A file may hold both a mesh and a cloud, of which one is a marker or a backdrop.
        if np.count_nonzero(near & ~surface.loose) > np.count_nonzero(near & surface.loose):
            mesh = Mesh(points_mm, surface.triangles[near[surface.triangles].any(axis=1)])
            spacing_mm = _mesh_spacing_mm(mesh, finest_mm)
        else:
            try:
                mesh, spacing_mm = visible_surface(points_mm[_in_view(points_mm)], DISTANCE_MM, finest_mm)
            except (ValueError, QhullError):
                mesh, spacing_mm = Mesh(points_mm[:0], surface.triangles[:0]), _COARSEST_PIXEL_MM
        intrinsics = _camera(max(spacing_mm, finest_mm))
        depth, step_mm = to_steps(render([mesh], intrinsics).depth_mm, 1.0)
        return DepthFrame(depth, intrinsics, step_mm, camera="3D scan")


def _in_view(points_mm: np.ndarray, margin: float = 1.0) -> np.ndarray:
    x, y, z = points_mm.T
    inside = np.maximum(np.abs(x), np.abs(y)) < z * (margin * _HALF_VIEW_MM / DISTANCE_MM)
    return inside & (z > _DEPTHS_MM[0]) & (z < _DEPTHS_MM[1])


def _camera(pixel_mm: float) -> Intrinsics:
    pixel_mm = min(pixel_mm, _COARSEST_PIXEL_MM)
    side = math.ceil(2 * _HALF_VIEW_MM / pixel_mm)
    return Intrinsics.centred(side, side, DISTANCE_MM / pixel_mm)


def _mesh_spacing_mm(mesh: Mesh, finest_mm: float) -> float:
    """By the visible triangles alone, since teeth and eyeballs are often meshed more finely than skin."""
    intrinsics = _camera(finest_mm)
    centres_mm = mesh.vertices_mm[mesh.triangles].mean(axis=1)
    in_view = np.flatnonzero(_in_view(centres_mm))
    columns, rows = np.rint(intrinsics.project(centres_mm[in_view])).astype(int).clip(0, intrinsics.width - 1)
    front_mm = render([mesh], intrinsics).depth_mm[rows, columns]
    visible = in_view[np.abs(centres_mm[in_view, 2] - front_mm) < finest_mm]
    if not len(visible):
        return _COARSEST_PIXEL_MM
    # On a grid, the longest edge is the diagonal and the middle one the wider of the two spacings.
    middle_mm = np.median(edge_lengths(mesh.vertices_mm[mesh.triangles[visible]]), axis=1)
    return float(np.quantile(middle_mm, _MESH_QUANTILE))
