"""An evenly sampled face mesh, as linear combinations of a head's vertices."""

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from recognition.deep.normalization import PEN_WIDTH_MM
from sensors.geometry.rasterizer import Mesh, render
from sensors.lens import Intrinsics

FACE_VERTICES = 3000
# The face is seen without folds from this point inside the head.
CHART_CENTRE_MM = np.array([0.0, 0.0, -95.0])
# Half-axes of the face in the chart: short of ears, hairline and throat.
CHART_HALF_WIDTH_RAD, CHART_TOP_RAD, CHART_BOTTOM_RAD = 1.22, 0.86, 0.98
FAR_MM = 1e5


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


def sample_face(head_mm: np.ndarray, quads: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix (FACE_VERTICES, V) that gives the face from a head, and the face's triangles.

    Vertex 0 is the nose tip, and each next one lies furthest from those before it,
    so that the first few hundred are an even sample too.
    """
    first, quads = subdivision(quads)
    second, quads = subdivision(quads)
    smooth = second @ first
    points = smooth @ head_mm
    chart, radius = _chart(points)
    height = np.where(chart[:, 1] > 0, CHART_TOP_RAD, CHART_BOTTOM_RAD)
    inside = np.abs(chart[:, 0] / CHART_HALF_WIDTH_RAD) ** 2.6 + np.abs(chart[:, 1] / height) ** 2.6 < 1

    lens = Intrinsics.centred(1400, 1400, 500)
    unrolled = np.column_stack([chart, np.ones(len(chart))]) * (1000 - radius)[:, None]
    outermost = render([Mesh(unrolled, split(quads))], lens).depth_mm
    columns, rows = np.round(lens.project(unrolled[inside])).astype(int)
    candidates = np.flatnonzero(inside)[unrolled[inside, 2] < outermost[rows, columns] + 0.4]

    skin = points[candidates]
    order, gap = [skin[:, 2].argmax()], np.full(len(skin), np.inf)
    while len(order) < FACE_VERTICES:
        gap = np.minimum(gap, np.linalg.norm(skin - skin[order[-1]], axis=1))
        order.append(gap.argmax())
    chosen = candidates[order]
    triangles = Delaunay(chart[chosen]).simplices
    corners = chart[chosen][triangles]
    # The convex hull adds slivers along the rim.
    compact = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=-1).max(axis=1) < 0.12
    return smooth[chosen], triangles[compact]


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
    depth = render([Mesh(seen, triangles)], Intrinsics.centred(size, size, FAR_MM * size / PEN_WIDTH_MM))
    axis = (np.arange(coarse) + 0.5 - coarse / 2) * PEN_WIDTH_MM / coarse
    cells = np.stack(np.meshgrid(axis, -axis), axis=-1).reshape(-1, 2)
    distance, nearest = KDTree(face_mm[:, :2]).query(cells, 4)
    weights = 1 / (distance + 0.5) ** 2
    return {
        "frontal_z": np.where(depth.depth_mm > 0, FAR_MM - depth.depth_mm, np.nan).astype(np.float32),
        "frontal_vertices": nearest.astype(np.int32),
        "frontal_weights": (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32),
    }


def _chart(points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = (points_mm - CHART_CENTRE_MM).T
    radius = np.sqrt(x * x + y * y + z * z)
    return np.stack([np.arctan2(x, z), np.arcsin(y / radius)], axis=1), radius
