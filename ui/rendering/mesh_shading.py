"""How the 3D face is placed and lit, and how it is drawn where OpenGL is missing.

View axes are x right, y up and z toward the viewer; the projection is orthographic.
"""

import numpy as np

from recognition.face import HeadPose, Reconstruction
from sensors.geometry.pose import turn

CLAY_RGB = np.array([0.80, 0.86, 0.95], np.float32)
_KEY_LIGHT = np.array([-0.42, 0.48, 0.77], np.float32)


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
    """(size, size) float32: `shade` interpolated over the mesh, 0 off it. The image spans -1 to 1.

    Every triangle is cut into its pixel rows and every row into pixels, all at once. Triangles go from
    far to near, so that the nearest is written last.
    """
    half = size_px / 2
    points = np.stack([half + half * vertices[:, 0], half - half * vertices[:, 1], shade]).astype(np.float32)
    triangles = triangles[np.argsort(vertices[:, 2].take(triangles).sum(axis=1))]
    top_first = np.take_along_axis(triangles, points[1].take(triangles).argsort(axis=1), axis=1).T
    owner, rows = _whole_numbers_between(points[1].take(top_first[0]), points[1].take(top_first[2]), size_px)
    top, middle, bottom = (corner.take(owner) for corner in top_first)

    def crossing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        a, b = points.take(start, axis=1), points.take(end, axis=1)
        return a + (b - a) * ((rows - a[1]) / (b[1] - a[1]))

    upper = rows < points[1].take(middle)
    long, short = (
        crossing(top, bottom),
        crossing(np.where(upper, top, middle), np.where(upper, middle, bottom)),
    )
    span, columns = _whole_numbers_between(
        np.minimum(long[0], short[0]), np.maximum(long[0], short[0]), size_px
    )
    width = short[0] - long[0]
    slope = (short[2] - long[2]) / np.where(width, width, 1)
    image = np.zeros(size_px * size_px, np.float32)
    where = (rows.take(span) * size_px + columns).astype(np.intp)
    image[where] = long[2].take(span) + (columns - long[0].take(span)) * slope.take(span)
    return image.reshape(size_px, size_px)


def _whole_numbers_between(low: np.ndarray, high: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Each whole number of every range [low, high) within [0, limit): its range's index, and itself."""
    first = np.ceil(low).clip(0, limit)
    counts = (np.ceil(high).clip(0, limit) - first).astype(np.intp)
    owner = np.repeat(np.arange(len(counts)), counts)
    offset = (first - (np.cumsum(counts) - counts)).astype(np.float32)
    return owner, np.arange(len(owner), dtype=np.float32) + offset.take(owner)
