"""The 3DMM's whole head, finished like a bust: for showing and saving, never for recognition.

Only the face is fitted. Skull, ears and neck are what the model finds likely for such a face.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

from recognition.face import Reconstruction
from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part

# The neck is cut by a plane through this point in head axes, which rises toward the nape.
_NECK_POINT_MM, NECK_NORMAL = np.array([(0.0, -118.0, -85.0), (0.0, 0.94, 0.34)], np.float32)
# A finer mesh is smooth as it is.
_MAX_COARSE_TRIANGLES = 15_000
_EYEBALL_MM = 27.0
# A model's skull is too coarse to carry hair, so longer edges are halved.
_MAX_EDGE_MM = 6.0
# Seen from the side, an ear lies within this ellipse: its centre and half-axes, in y and z.
_EAR_MM, _EAR_REACH_MM = (6.0, -114.0), (35.0, 28.0)
# Fits of resting faces reach such weights, which would part everyone's lips.
_RESTING_WEIGHT = 0.22


@dataclass(frozen=True, eq=False)
class WholeHead:
    """A model of N control vertices, and the linear map from them to the V vertices of the bust."""

    mean_mm: np.ndarray
    """(N, 3)"""
    shape_basis: np.ndarray
    """(S, N, 3)"""
    expression_basis: np.ndarray
    """(E, N, 3)"""
    expression_names: tuple[str, ...]
    control_triangles: np.ndarray
    finish: sparse.csr_array
    """(V, N): it smooths the surface, cuts the neck and closes it."""
    triangles: np.ndarray
    face_vertices: np.ndarray
    """The control vertices from which the fitted face is sampled."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "WholeHead":
        mean, shape, expression = (
            arrays[name].astype(np.float32) for name in ("mean", "identity", "expression")
        )
        coarse = triangles = arrays["triangles"]
        smoothing = sparse.eye_array(len(mean), format="csr")
        if len(coarse) <= _MAX_COARSE_TRIANGLES:
            smoothing, triangles = loop_subdivision(coarse, len(mean))
        eyes = _eyeballs(smoothing @ mean, triangles)
        if eyes and len(coarse) <= _MAX_COARSE_TRIANGLES:
            in_eye = np.isin(triangles[:, 0], np.concatenate(eyes))
            finer, quarters = loop_subdivision(triangles[in_eye], smoothing.shape[0])
            smoothing, triangles = finer @ smoothing, np.vstack([triangles[~in_eye], quarters])
        halving, triangles = _halve_long_edges(smoothing @ mean, triangles)
        smoothing = halving @ smoothing
        cut, triangles = _cut(above_neckline_mm(smoothing @ mean), triangles)
        finish, face = (
            (cut @ smoothing).astype(np.float32),
            arrays["face_sources"][arrays["face_weights"] > 0],
        )
        names = tuple(arrays["expression_names"].tolist())
        return cls(
            mean, shape, expression, names, coarse, finish, triangles.astype(np.int32), np.unique(face)
        )

    @property
    def eyeballs(self) -> list[np.ndarray]:
        """The bust's vertices of each; none if the model has no separate eyes."""
        return _eyeballs(self.finish @ self.mean_mm, self.triangles)

    @cached_property
    def ears(self) -> list[np.ndarray]:
        """The bust's vertices of each; none if the model is of a face only."""
        x, y, z = (self.finish @ self.mean_mm).T
        inside = np.linalg.norm((np.c_[y, z] - _EAR_MM) / _EAR_REACH_MM, axis=1) < 1
        sides = np.flatnonzero(inside & (x > x.max() / 2)), np.flatnonzero(inside & (x < x.min() / 2))
        return [ear for ear in sides if len(ear)]

    def fits(self, face: Reconstruction) -> bool:
        """A method without a 3DMM gives no coefficients."""
        return (face.shape.size, face.expression.size) == (len(self.shape_basis), len(self.expression_basis))

    def neutral_mm(self, shape: np.ndarray) -> np.ndarray:
        """Control vertices (N, 3)."""
        return self.mean_mm + np.tensordot(shape.astype(np.float32), self.shape_basis, 1)

    def motion_mm(self, expression: np.ndarray) -> np.ndarray:
        """(N, 3): how an expression moves the control vertices, less what a resting face shows too."""
        at_ease = expression**3 / (expression**2 + _RESTING_WEIGHT**2)
        return np.tensordot(at_ease.astype(np.float32), self.expression_basis, 1)

    def without_ears(self, vertices_mm: np.ndarray) -> np.ndarray:
        """The bust's vertices, with those of each ear spread as a membrane over the skull."""
        if not self.ears:
            return vertices_mm
        ears, rim, membrane = self._ear_membrane
        smooth_mm = vertices_mm.copy()
        smooth_mm[ears] = membrane @ vertices_mm[rim]
        return smooth_mm

    @cached_property
    def _ear_membrane(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ears' vertices, those around them, and the harmonic interpolation from the latter."""
        ears = np.concatenate(self.ears)
        laplacian = csgraph.laplacian(_links(self.triangles, self.finish.shape[0])).tocsr()[ears]
        rim = np.setdiff1d(laplacian.indices, ears)
        return ears, rim, -spsolve(laplacian[:, ears], laplacian[:, rim].toarray()).astype(np.float32)


def above_neckline_mm(points_mm: np.ndarray) -> np.ndarray:
    """(N,) from (N, 3) in head axes."""
    return (points_mm - _NECK_POINT_MM) @ NECK_NORMAL


@cache
def load_head(bundle: ModelBundle) -> WholeHead:
    with bundle.reading(Part.FACE_MODEL) as path, np.load(path) as file:
        return WholeHead.from_arrays(file)


def loop_subdivision(triangles: np.ndarray, count: int) -> tuple[sparse.csr_array, np.ndarray]:
    """One step of Loop's scheme as a matrix, which a mesh library would compute anew for every frame."""
    sides = _sides(triangles)
    edges, edge_of_side, uses = np.unique(np.sort(sides), axis=0, return_inverse=True, return_counts=True)
    inner = uses[edge_of_side] == 2
    odd = _matrix(np.arange(len(edges))[:, None], edges, np.where(uses == 2, 3 / 8, 1 / 2)[:, None], count)
    odd += _matrix(edge_of_side, triangles[:, [2, 0, 1]].ravel(), inner / 8, count)

    valence = np.bincount(edges.ravel(), minlength=count)
    pull = 3 / (8 * np.maximum(valence, 4))
    pull[sides[~inner]] = 0
    own = np.arange(count)
    weights = np.append(1 - valence * pull, pull[edges])
    even = _matrix(np.append(own, edges), np.append(own, edges[:, ::-1]), weights, count)

    (a, b, c), (ab, bc, ca) = triangles.T, count + edge_of_side.reshape(-1, 3).T
    quarters = np.array([(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)])
    return sparse.vstack([even, odd], format="csr"), quarters.transpose(2, 0, 1).reshape(-1, 3)


def _halve_long_edges(vertices_mm: np.ndarray, triangles: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """As a matrix, with the new triangles. Both triangles of an edge are split, so no crack opens."""
    count, edges = len(vertices_mm), np.unique(np.sort(_sides(triangles)), axis=0)
    edges = edges[np.linalg.norm(np.subtract(*vertices_mm[edges.T]), axis=1) > _MAX_EDGE_MM]
    own, new = np.arange(count), count + np.arange(len(edges))
    midpoints = sparse.csr_array((new, tuple(edges.T)), shape=(count + len(edges),) * 2)
    midpoints += midpoints.T
    # Each round splits every triangle's first side, and brings another of its old sides to the front.
    for _ in range(3):
        a, b, c = triangles.T
        long = (middle := midpoints[a, b]) > 0
        triangles = np.vstack([np.c_[b, c, np.where(long, middle, a)], np.c_[c, a, middle][long]])
    weights = np.append(np.ones(count), np.full(edges.size, 0.5))
    return _matrix(np.append(own, new.repeat(2)), np.append(own, edges), weights, count), triangles


def _eyeballs(vertices_mm: np.ndarray, triangles: np.ndarray) -> list[np.ndarray]:
    count, labels = csgraph.connected_components(_links(triangles, len(vertices_mm)))
    parts = (np.flatnonzero(labels == label) for label in range(count))
    return [part for part in parts if np.allclose(np.ptp(vertices_mm[part], axis=0), _EYEBALL_MM, rtol=0.35)]


def _cut(heights: np.ndarray, triangles: np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Keep what lies above height 0. Vertices just below slide up an edge to it; a fan closes the hole."""
    count, below = len(heights), heights < 0
    triangles = triangles[~below[triangles].all(axis=1)]
    sides = _sides(triangles)
    low, high = np.vstack([sides, sides[:, ::-1]]).T
    crossing = below[low] & ~below[high]
    low, high, above = low[crossing], high[crossing], np.flatnonzero(~below)
    share, edges = heights[low] / (heights[low] - heights[high]), np.bincount(low, minlength=count)[low]
    rows, columns = np.concatenate([above, low, low]), np.concatenate([above, low, high])
    weights = np.concatenate([np.ones(len(above)), (1 - share) / edges, share / edges])
    if len(rim := sides[below[sides].all(axis=1)]):
        triangles = np.vstack([triangles, np.column_stack([rim[:, ::-1], np.full(len(rim), count)])])
        rows, columns = np.append(rows, np.full(2 * len(low), count)), np.concatenate([columns, low, high])
        weights = np.concatenate([weights, (1 - share) / len(low), share / len(low)])
    kept, renumbered = np.unique(triangles, return_inverse=True)
    return _matrix(rows, columns, weights, count)[kept], renumbered.reshape(-1, 3)


def _links(triangles: np.ndarray, count: int) -> sparse.csr_array:
    first, second = _sides(triangles).T
    return sparse.csr_array((np.ones(len(first)), (first, second)), shape=(count, count))


def _sides(triangles: np.ndarray) -> np.ndarray:
    return triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)


def _matrix(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, width: int) -> sparse.csr_array:
    rows, columns, weights = (part.ravel() for part in np.broadcast_arrays(rows, columns, weights))
    return sparse.csr_array((weights, (rows, columns)), shape=(rows.max() + 1, width))
