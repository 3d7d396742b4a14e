"""How far a reconstructed neutral face lies from a scan of its person."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from trimesh.triangles import closest_point

from sensors.errors import SourceError
from sensors.files.scans.reading import read_surface
from sensors.files.scans.surface import Surface

_ICP_STEPS = 6
_ICP_POINTS = 500
# The closest point is sought on so many triangles, those with the nearest centres.
_NEAR_TRIANGLES = 4
# In head axes, the frontmost point this close to the z axis is the nose tip, and lies this close to z = 0.
_NOSE_REACH_MM = 30.0
_HEIGHT_MM = (100.0, 1000.0)
"""From a mask of the face to a bust."""


def read_truth(path: Path) -> Surface:
    """A mesh in head axes and millimetres."""
    surface = read_surface(path)
    x, y, z = surface.vertices.T
    nose_z = z[np.hypot(x, y) < _NOSE_REACH_MM].max(initial=-np.inf)
    is_head = _HEIGHT_MM[0] < np.ptp(y) < _HEIGHT_MM[1] and abs(nose_z) < _NOSE_REACH_MM
    if not is_head or len(surface.triangles) < _NEAR_TRIANGLES:
        raise SourceError(
            f"{path}: cannot serve as a true face; give a mesh in millimetres, with the nose tip near the "
            "origin, y up and z out of the face"
        )
    return surface


class TrueFace:
    """A scan shares no vertices with the 3DMM, so a vertex's truth is the closest point of the scan."""

    def __init__(self, path: Path) -> None:
        surface = read_truth(path)
        corners_mm = surface.vertices[surface.triangles]
        normals = np.cross(corners_mm[:, 1] - corners_mm[:, 0], corners_mm[:, 2] - corners_mm[:, 0])
        areas = np.linalg.norm(normals, axis=1)
        self._corners_mm, self._normals = corners_mm[areas > 0], normals[areas > 0] / areas[areas > 0, None]
        self._tree = KDTree(self._corners_mm.mean(axis=1))

    def errors_mm(self, vertices_mm: np.ndarray) -> tuple[float, float]:
        """The RMS distance of vertices (V, 3), and the deep paper's equation 2: ||S* - S|| / V."""
        points_mm = self._aligned(vertices_mm.astype(float))
        near = self._tree.query(points_mm, _NEAR_TRIANGLES)[1].ravel()
        repeated_mm = np.repeat(points_mm, _NEAR_TRIANGLES, axis=0)
        gaps_mm = np.linalg.norm(closest_point(self._corners_mm[near], repeated_mm) - repeated_mm, axis=1)
        norm_mm = float(np.linalg.norm(gaps_mm.reshape(-1, _NEAR_TRIANGLES).min(axis=1)))
        return norm_mm / len(points_mm) ** 0.5, norm_mm / len(points_mm)

    def _aligned(self, points_mm: np.ndarray) -> np.ndarray:
        """By rigid point-to-plane ICP."""
        for _ in range(_ICP_STEPS):
            sample_mm = points_mm[:: len(points_mm) // _ICP_POINTS or 1]
            near = self._tree.query(sample_mm)[1]
            normals = self._normals[near]
            gaps_mm = np.einsum("nd,nd->n", self._corners_mm[near, 0] - sample_mm, normals)
            step = np.linalg.lstsq(np.hstack([np.cross(sample_mm, normals), normals]), gaps_mm)[0]
            points_mm = Rotation.from_rotvec(step[:3]).apply(points_mm) + step[3:]
        return points_mm
