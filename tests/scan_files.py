"""A rendered person as a scanner would measure them, saved in each scan format as other programs write it."""

import gzip
import struct
from dataclasses import dataclass, replace

import numpy as np
import trimesh
from pypcd4 import Encoding, PointCloud
from scipy.spatial.transform import Rotation

from sensors.geometry.point_cloud import grid_triangles
from sensors.geometry.pose import FACING_CAMERA
from sensors.geometry.rasterizer import render
from sensors.lens import Intrinsics, ray_map

ORIENTATIONS = Rotation.create_group("O").as_matrix().round()
UNITS_MM = (1000, 10, 1)


@dataclass(frozen=True)
class Grid:
    points: np.ndarray
    """(H, W, 3), NaN where nothing was measured."""

    @classmethod
    def scanned(cls, person, rng, wall=False, angles_deg=(0, 0, 0), expression=None, pixel_mm=1.8):
        """From 0.8 m with 0.2 mm of noise, in millimetres from the nose, with y up and the scanner at +z."""
        side = round((600 if wall else 300) / pixel_mm)
        lens, nose_mm = Intrinsics.centred(side, side, 800 / pixel_mm), np.array([0, 0, 800.0])
        meshes = person.meshes(nose_mm, angles_deg, expression)
        z_mm = render(meshes, lens, np.full((side, side), 1300.0 * wall)).depth_mm
        z_mm = np.where(z_mm > 0, rng.normal(z_mm, 0.2), np.nan)
        return cls((ray_map(lens) * z_mm[..., None] - nose_mm) @ FACING_CAMERA)

    def placed(self, rotation, unit_mm, offset_mm=(0, 0, 0)):
        return replace(self, points=(self.points + offset_mm) @ rotation.T / unit_mm)

    @property
    def measured(self):
        return np.isfinite(self.points[..., 0])

    @property
    def cloud(self):
        return self.points[self.measured]

    @property
    def mesh(self):
        renumbered = np.cumsum(self.measured) - 1
        return trimesh.Trimesh(self.cloud, renumbered[grid_triangles(self.points)], process=False)


def _text(rows, pattern):
    return pattern * len(rows) % tuple(rows.ravel().tolist())


def _vrml(grid, version):
    points, faces = _text(grid.cloud, "%.6g %.6g %.6g,\n"), _text(grid.mesh.faces, "%d, %d, %d, -1,\n")
    if version == 1:
        nodes = f"Coordinate3 {{ point [\n{points}] }}\nIndexedFaceSet {{ coordIndex [\n{faces}] }}"
        return f"#VRML V1.0 ascii\nSeparator {{\nShapeHints {{ creaseAngle 0.5 }}\n{nodes}\n}}\n".encode()
    geometry = f"IndexedFaceSet {{ coord Coordinate {{ point [\n{points}] }}\ncoordIndex [\n{faces}] }}"
    return f"#VRML V2.0 utf8\nTransform {{ children [ Shape {{ geometry {geometry} }} ] }}\n".encode()


def _abs(grid):
    planes = [grid.measured, *np.moveaxis(np.nan_to_num(grid.points, nan=-999999), 2, 0)]
    lines = "\n".join(_text(plane.reshape(-1, 1), "%.6g ") for plane in planes)
    return "{} rows\n{} columns\npixels (flag X Y Z):\n{}\n".format(*grid.measured.shape, lines).encode()


def _bnt(grid):
    xyz = np.moveaxis(np.nan_to_num(grid.points[::-1], nan=-1e9), 2, 0)
    planes, name = np.concatenate([xyz, np.zeros_like(xyz[:2])]), b"bs000_N_N_0.png"
    header = struct.pack(f"<HHdH{len(name)}sI", *grid.measured.shape, -1e9, len(name), name, planes.size)
    return header + planes.astype("<f8").tobytes()


def _pcd(encoding):
    return lambda grid, path: PointCloud.from_xyz_points(grid.points.reshape(-1, 3)).save(path, encoding)


def _gltf(grid, path):
    for name, content in trimesh.exchange.gltf.export_gltf(trimesh.Scene(grid.mesh)).items():
        (path if name.endswith(".gltf") else path.with_name(name)).write_bytes(content)


def _bytes(encode):
    return lambda grid, path: path.write_bytes(encode(grid))


WRITERS = {
    "cloud.ply": lambda grid, path: trimesh.PointCloud(grid.cloud).export(path),
    **dict.fromkeys(("mesh.ply", "a.obj", "a.stl", "a.glb"), lambda grid, path: grid.mesh.export(path)),
    "a.gltf": _gltf,
    "one.wrl": _bytes(lambda grid: _vrml(grid, 1)),
    "two.wrl": _bytes(lambda grid: _vrml(grid, 2)),
    "a.abs": _bytes(_abs),
    "a.abs.gz": _bytes(lambda grid: gzip.compress(_abs(grid), 1, mtime=0)),
    "a.bnt": _bytes(_bnt),
    "text.pcd": _pcd(Encoding.ASCII),
    "binary.pcd": _pcd(Encoding.BINARY),
    "packed.pcd": _pcd(Encoding.BINARY_COMPRESSED),
    "a.xyz": _bytes(lambda grid: _text(grid.cloud, "%.6g %.6g %.6g\n").encode()),
}
"""By a file name that tells the format."""


def saved(grid, folder, name):
    WRITERS[name](grid, folder / name)
    return folder / name
