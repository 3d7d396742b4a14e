"""How the 3D face is placed and lit, and how it is drawn where OpenGL is missing.

View axes are x right, y up and z toward the viewer; the projection is orthographic.
"""

import numpy as np

from recognition.face import HeadPose, Reconstruction
from sensors.geometry.pose import turn

CLAY_RGB = np.array([0.80, 0.86, 0.95], np.float32)
_KEY_LIGHT = np.array([-0.42, 0.48, 0.77], np.float32)
# Well in front of the face at any zoom.
_VIEWER_Z = 100.0


def placed(face: Reconstruction, pose: HeadPose | None, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Vertices (V, 3) centred in view axes and scaled into the unit sphere, and their triangles.

    Without a pose the face is also without its expression.
    """
    rest = face.neutral_vertices_mm
    centre = (rest.min(axis=0) + rest.max(axis=0)) / 2
    vertices = ((face.vertices_mm if pose else rest) - centre) / np.linalg.norm(rest - centre, axis=1).max()
    if pose:
        vertices = vertices @ turn(pose.yaw_deg, pose.pitch_deg, pose.roll_deg).T
    if mirrored:
        return vertices * (-1, 1, 1), face.triangles[:, ::-1]
    return vertices, face.triangles


def brightness(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(V,) 0 to 1: a key light from the upper left, a fill from the viewer and a soft highlight."""
    a, b, c = vertices.T.take(triangles.T, axis=1).swapaxes(0, 1)
    corners = triangles.T.ravel()
    normals = np.stack(
        [np.bincount(corners, np.tile(part, 3), len(vertices)) for part in np.cross(b - a, c - a, axis=0)]
    )
    normals = normals / (np.linalg.norm(normals, axis=0) + 1e-12)
    key = np.maximum(_KEY_LIGHT @ normals, 0)
    return (0.14 + 0.56 * key + 0.2 * np.abs(normals[2]) + 0.1 * key**16).astype(np.float32)


def rasterize(vertices: np.ndarray, triangles: np.ndarray, shade: np.ndarray, size_px: int) -> np.ndarray:
    """(size, size) float32: `shade` interpolated over the mesh, 0 off it. The image spans -1 to 1."""
    from sensors.geometry.rasterizer import interpolate  # numba would delay the window's first paint

    x, y, z = vertices.T.astype(np.float64)
    half = size_px / 2
    return interpolate(half + half * x, half - half * y, _VIEWER_Z - z, triangles, shade, size_px)


def warm_up() -> None:
    """Load the compiled rasterizer, which takes too long to leave to the GUI thread."""
    rasterize(np.eye(3), np.array([[0, 1, 2]]), np.ones(3), 1)
