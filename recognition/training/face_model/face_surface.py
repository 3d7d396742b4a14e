"""An evenly sampled face mesh, as linear combinations of a head's vertices."""

import numpy as np
import trimesh
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from recognition.morphable.pen import PEN
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics

# From this far away a perspective view is an orthographic one.
FAR_MM = 1e5

# The chart: the face in spherical coordinates, a superellipse short of the ears, hairline and throat.
_CENTRE_MM = (0.0, 0.0, -95.0)
"""From this point inside the head the face is seen without folds."""
_HALF_WIDTH_RAD = 1.22
_TOP_RAD = 0.86
_BOTTOM_RAD = 0.98


def subdivision(quads: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """One Catmull-Clark step: the matrix that gives the new vertices (old ones first), and their quads."""
    count, faces = quads.max() + 1, len(quads)
    sides = np.sort(np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1), axis=-1).reshape(-1, 2)
    edges, edge_of = np.unique(sides, axis=0, return_inverse=True)
    edge_of = edge_of.reshape(-1, 4)

    def incidence(members: np.ndarray, columns: int) -> sparse.csr_array:
        rows = np.repeat(np.arange(len(members)), members.shape[1])
        return sparse.csr_array((np.ones(rows.size), (rows, members.ravel())), (len(members), columns))

    def mean(matrix: sparse.sparray) -> sparse.csr_array:
        return sparse.diags_array(1 / matrix.sum(axis=1)) @ matrix

    corners, ends = incidence(quads, count), incidence(edges, count)
    centres, middles = mean(corners), mean(ends)
    on_edges = (middles + mean(incidence(edge_of, len(edges)).T) @ centres) / 2
    valence = ends.sum(axis=0)
    around = mean(corners.T) @ centres + 2 * mean(ends.T) @ middles + sparse.diags_array(valence - 3)
    matrix = sparse.vstack([sparse.diags_array(1 / valence) @ around, on_edges, centres]).tocsr()
    centre = np.repeat(count + len(edges) + np.arange(faces)[:, None], 4, axis=1)
    new_quads = np.stack([quads, count + edge_of, centre, count + np.roll(edge_of, 1, axis=1)], axis=-1)
    return matrix, new_quads.reshape(-1, 4)


def split(quads: np.ndarray) -> np.ndarray:
    return quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)


def subdivided_twice(quads: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix that gives the new vertices, and their triangles."""
    first, quads = subdivision(quads)
    second, quads = subdivision(quads)
    return second @ first, split(quads)


def sample_face(
    head_mm: np.ndarray, smooth: sparse.csr_array, fine_triangles: np.ndarray, count: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix (count, V) that gives the face from a head, and the face's triangles.

    They are picked from the fine mesh that `smooth` gives. Vertex 0 is the nose tip, and farthest-point
    sampling orders the rest, so any first N are even too.
    """
    points = smooth @ head_mm
    chart, radius = _chart(points)
    height = np.where(chart[:, 1] > 0, _TOP_RAD, _BOTTOM_RAD)
    inside = np.abs(chart[:, 0] / _HALF_WIDTH_RAD) ** 2.6 + np.abs(chart[:, 1] / height) ** 2.6 < 1

    intrinsics = Intrinsics.centred(1400, 1400, 500)
    unrolled = np.column_stack([chart, np.ones(len(chart))]) * (1000 - radius)[:, None]
    outermost = render([Mesh(unrolled, fine_triangles)], intrinsics).depth_mm
    columns, rows = np.round(intrinsics.project(unrolled[inside])).astype(int)
    candidates = np.flatnonzero(inside)[unrolled[inside, 2] < outermost[rows, columns] + 0.4]

    skin = points[candidates]
    order, gap = [skin[:, 2].argmax()], np.full(len(skin), np.inf)
    while len(order) < count:
        gap = np.minimum(gap, np.linalg.norm(skin - skin[order[-1]], axis=1))
        order.append(gap.argmax())
    chosen = candidates[order]
    triangles = Delaunay(chart[chosen]).simplices
    corners = chart[chosen][triangles]
    # The convex hull adds slivers along the rim. The limit on a side follows the spacing of the vertices.
    compact = (
        np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=-1).max(axis=1)
        < 0.12 * (3000 / count) ** 0.5
    )
    return smooth[chosen], triangles[compact]


def face_arrays(
    head_mm: np.ndarray, open_jaw_mm: np.ndarray, sampling: sparse.csr_array, triangles: np.ndarray
) -> dict[str, np.ndarray]:
    """What a face model's file holds beside the whole head. `open_jaw_mm` (V, 3) are offsets."""
    face, lengths = sampling @ head_mm, np.diff(sampling.indptr)
    normals = trimesh.Trimesh(face, triangles, process=False).vertex_normals
    used = np.arange(lengths.max()) < lengths[:, None]
    sources, weights = np.zeros(used.shape, np.int32), np.zeros(used.shape, np.float32)
    sources[used], weights[used] = sampling.indices, sampling.data
    return {
        "face_sources": sources,
        "face_weights": weights,
        "face_triangles": triangles.astype(np.int32),
        "face_neighbours": neighbours(face, face + sampling @ open_jaw_mm, normals),
        **frontal_maps(face, triangles),
    }


def neighbours(face_mm: np.ndarray, open_mouth_mm: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(4, V): each vertex's neighbours right, left, above and below, never across the lips."""
    across = np.cross([0.0, 1.0, 0.0], normals)
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    up = np.cross(normals, across)
    near = KDTree(np.hstack([face_mm, open_mouth_mm])).query(np.hstack([face_mm, open_mouth_mm]), 8)[1]
    steps = face_mm[near] - face_mm[:, None]
    length = np.linalg.norm(steps, axis=-1) + 1e-9
    alignment = np.einsum("vkd,nvd->nvk", steps, np.array([across, -across, up, -up])) / length
    return np.take_along_axis(near[None], (alignment - 0.03 * length).argmax(axis=-1)[..., None], 2)[..., 0]


def frontal_maps(face_mm: np.ndarray, triangles: np.ndarray) -> dict[str, np.ndarray]:
    """The mean face from the front: its z, and which vertices move each part of the image."""
    size, coarse = 256, 64
    seen = face_mm * (1, -1, -1) + (0, 0, FAR_MM)
    depth = render([Mesh(seen, triangles)], Intrinsics.centred(size, size, FAR_MM * size / PEN.width_mm))
    axis = (np.arange(coarse) + 0.5 - coarse / 2) * PEN.width_mm / coarse
    cells = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
    distance, nearest = KDTree(face_mm[:, :2]).query(cells, 4)
    weights = 1 / (distance + 0.5) ** 2
    return {
        "frontal_z": np.where(depth.depth_mm > 0, FAR_MM - depth.depth_mm, np.nan).astype(np.float32),
        "frontal_vertices": nearest.astype(np.int32),
        "frontal_weights": (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32),
    }


def _chart(points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = (points_mm - _CENTRE_MM).T
    radius = np.sqrt(x * x + y * y + z * z)
    return np.stack([np.arctan2(x, z), np.arcsin(y / radius)], axis=1), radius
