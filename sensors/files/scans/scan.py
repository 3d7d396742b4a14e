"""A 3D scan as one depth frame, seen from the front. The head is upright (y up) and faces +z.

The frame's pixels are no finer than the scan's sampling, since recognition trusts a face by their size.
"""

import math
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from scipy.spatial import QhullError

from sensors.errors import SourceError, reading
from sensors.files.images.pixels import to_steps
from sensors.files.limits import MAX_SCAN_MB, check_file_size
from sensors.frame import DepthFrame
from sensors.geometry.point_cloud import edge_lengths, visible_surface
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics
from sensors.source import DepthSource

_DISTANCE_MM = 600.0
_HALF_VIEW_MM = 240.0
_FINEST_PIXEL_MM, _COARSEST_PIXEL_MM = 0.75, 25.0
"""At `_DISTANCE_MM`. The coarsest shows no face, but still makes a frame that can be recorded."""
_PLAUSIBLE_SIZE_MM = (100.0, 5000.0)
"""From a mask of the face to a person with some of the room."""
_MESH_QUANTILE = 0.1
"""A mesh has its small triangles where the surface bends, so they tell its resolution, not the flat parts."""


class Scan(DepthSource):
    frame_count = 1

    def __init__(self, path: Path, unit_mm: float | None) -> None:
        self.name = str(path)
        vertices, triangles = _load(path)
        vertices_mm = _in_camera_axes(vertices * _choose_unit_mm(path, vertices, unit_mm))
        if len(triangles):
            mesh = Mesh(vertices_mm, triangles)
            spacing_mm = _mesh_spacing_mm(mesh)
        else:
            with reading(path, "a surface", QhullError):
                mesh, spacing_mm = visible_surface(
                    vertices_mm[_in_view(vertices_mm)], _DISTANCE_MM, _FINEST_PIXEL_MM
                )
        intrinsics = _camera(spacing_mm)
        depth, step_mm = to_steps(render([mesh], intrinsics).depth_mm, 1.0)
        self._frame = DepthFrame(depth, intrinsics, step_mm, camera="3D scan", origin=self.name)

    def __iter__(self) -> Iterator[DepthFrame]:
        yield self._frame


def _load(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (V, 3) and triangles (T, 3), of which a point cloud has none."""
    kind = path.suffix.lower().removeprefix(".")
    # trimesh's parsers fail on damaged files with whatever error comes first.
    with reading(path, "a PLY or OBJ scan", Exception):
        check_file_size(path, MAX_SCAN_MB, "crop it to the head, or decimate it")
        parts: list[Any] = trimesh.load_scene(
            BytesIO(_tidy_obj(path) if kind == "obj" else _tidy_ply(path)),
            kind,
            process=False,
            skip_materials=True,
        ).dump()
        meshes = [part for part in parts if isinstance(part, trimesh.Trimesh) and len(part.faces)]
        if not meshes:
            points = np.concatenate([np.empty((0, 3)), *(part.vertices for part in parts)])
            vertices, triangles = points[np.isfinite(points).all(axis=1)], np.empty((0, 3), int)
        else:
            vertices, triangles = trimesh.util.append_faces(
                [mesh.vertices for mesh in meshes], [mesh.faces for mesh in meshes]
            )
        if not np.isfinite(vertices).all(axis=1).any():
            raise ValueError("it has no points")
        # The rasterizer does not check its indices.
        if len(triangles) and not (triangles.min() >= 0 and triangles.max() < len(vertices)):
            raise ValueError("a face names a vertex that is not there")
    return np.where(np.isfinite(vertices), vertices, np.nan), triangles


def _tidy_obj(path: Path) -> bytes:
    """trimesh loses the vertex after a byte order mark, and fails on comments that are not UTF-8."""
    return path.read_text("utf-8-sig", "replace").encode()


def _tidy_ply(path: Path) -> bytes:
    """trimesh fails on such comments too, and takes a text file that is cut short for a smaller scan."""
    header, end, body = path.read_bytes().partition(b"end_header")
    lines = [line for line in header.decode("utf-8-sig", "replace").splitlines() if line.strip()]
    promised = sum(int(line.split()[2]) for line in lines if line.startswith("element"))
    if any(line.startswith("format ascii") for line in lines) and body.rstrip().count(b"\n") < promised:
        raise ValueError(f"its header promises {promised} rows")
    return "\n".join([*lines, ""]).encode() + end + body


def _choose_unit_mm(path: Path, vertices: np.ndarray, stated_mm: float | None) -> float:
    size = float((np.nanmax(vertices, axis=0) - np.nanmin(vertices, axis=0)).max())
    for unit_mm in (stated_mm,) if stated_mm else (1.0, 1000.0):
        if _PLAUSIBLE_SIZE_MM[0] <= size * unit_mm <= _PLAUSIBLE_SIZE_MM[1]:
            return unit_mm
    units = f"in units of {stated_mm:g} mm" if stated_mm else "in metres or millimetres"
    raise SourceError(
        f"{path}: {size:g} across, which is no head {units}; "
        "give the millimetres in one unit, such as 10 for centimetres",
        option="depth_unit_mm",
    )


def _in_camera_axes(vertices_mm: np.ndarray) -> np.ndarray:
    """Of a scan too tall for the view, the top is shown."""
    low, high = np.nanmin(vertices_mm, axis=0), np.nanmax(vertices_mm, axis=0)
    aim = np.array([(low[0] + high[0]) / 2, max((low[1] + high[1]) / 2, high[1] - 0.8 * _HALF_VIEW_MM)])
    in_view = (np.abs(vertices_mm[:, :2] - aim) < _HALF_VIEW_MM).all(axis=1)
    front_mm = np.nanmax(vertices_mm[in_view, 2]) if in_view.any() else high[2]
    return (vertices_mm - (*aim, front_mm + _DISTANCE_MM)) * (1, -1, -1)


def _in_view(points_mm: np.ndarray) -> np.ndarray:
    return np.abs(points_mm[:, :2]).max(axis=1) < points_mm[:, 2] * (_HALF_VIEW_MM / _DISTANCE_MM)


def _camera(pixel_mm: float) -> Intrinsics:
    pixel_mm = min(max(pixel_mm, _FINEST_PIXEL_MM), _COARSEST_PIXEL_MM)
    side = math.ceil(2 * _HALF_VIEW_MM / pixel_mm)
    return Intrinsics.centred(side, side, _DISTANCE_MM / pixel_mm)


def _mesh_spacing_mm(mesh: Mesh) -> float:
    """By the visible triangles alone, since teeth and eyeballs are often meshed more finely than skin."""
    intrinsics = _camera(_FINEST_PIXEL_MM)
    centres_mm = mesh.vertices_mm[mesh.triangles].mean(axis=1)
    in_view = np.flatnonzero(_in_view(centres_mm))
    columns, rows = np.rint(intrinsics.project(centres_mm[in_view])).astype(int).clip(0, intrinsics.width - 1)
    front_mm = render([mesh], intrinsics).depth_mm[rows, columns]
    visible = in_view[np.abs(centres_mm[in_view, 2] - front_mm) < _FINEST_PIXEL_MM]
    if not len(visible):
        return _COARSEST_PIXEL_MM
    # On a grid, the longest edge is the diagonal and the middle one the wider of the two spacings.
    middle_mm = np.median(edge_lengths(mesh.vertices_mm[mesh.triangles[visible]]), axis=1)
    return float(np.quantile(middle_mm, _MESH_QUANTILE))
