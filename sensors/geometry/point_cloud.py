"""The surface of a point cloud that a camera at the origin sees, and how finely the cloud samples it."""

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from sensors.geometry.rasterizer import Mesh

_NEIGHBOURS = 8
_OUTLIER_RATIO = 3.0
"""A point is an outlier if its neighbours are this many times further from it than theirs are from them."""
_PIT_SPACINGS, _PIT_NOISES = 0.5, 8.0
"""How far a visible point may lie behind neighbours one spacing away: for curvature, and for noise."""
_MAX_GAP_SPACINGS = 3.0
"""A wider gap than random sampling leaves is a hole, and is not filled."""
_MAX_EDGE_SPACINGS = 8.0
"""A longer edge joins an outline to what lies behind it."""
_HEAD_DEPTH_MM = 120.0
"""The spacing is that of the nearest surface, not of the wall behind it."""


def visible_surface(points_mm: np.ndarray, distance_mm: float, finest_mm: float) -> tuple[Mesh, float]:
    """A mesh of the visible points among (N, 3), and the pixel width at `distance_mm` that they resolve.

    Points are thinned to about `finest_mm`. Raises ValueError or QhullError if they form no surface.
    """
    points_mm = points_mm[np.argsort(points_mm[:, 2], kind="stable")]
    columns, rows = np.rint(_projected(points_mm, distance_mm) / finest_mm).astype(np.int64).T
    points_mm = points_mm[np.unique(columns * 2**32 + rows, return_index=True)[1]]
    if len(points_mm) <= _NEIGHBOURS:
        raise ValueError("it has too few points")
    gaps_mm, neighbours = KDTree(points_mm).query(points_mm, k=_NEIGHBOURS + 1)
    reach_mm = gaps_mm[:, -1]
    local_spacing_mm = np.median(reach_mm) * np.sqrt(np.pi / _NEIGHBOURS)
    pit_mm = _PIT_SPACINGS * local_spacing_mm + _PIT_NOISES * _noise_mm(points_mm, neighbours)
    points_mm = points_mm[reach_mm < _OUTLIER_RATIO * np.median(reach_mm[neighbours], axis=1)]

    plane_mm = _projected(points_mm, distance_mm)
    triangles = _front_triangles(plane_mm, points_mm[:, 2], pit_mm / local_spacing_mm**2)
    corners_mm = points_mm[triangles]
    longest_mm = edge_lengths(corners_mm).max(axis=1)
    areas_mm2, pitches_mm = _areas_and_pitches(plane_mm[triangles])
    near = corners_mm[..., 2].max(axis=1) < points_mm[:, 2].min() + _HEAD_DEPTH_MM
    # Slivers along the outline, and triangles that span the gap between two things, are not surface.
    near &= pitches_mm < _MAX_EDGE_SPACINGS * np.quantile(pitches_mm, 0.9)
    if not areas_mm2[near].any():
        raise ValueError("it has too few points")
    spacing_mm = float(np.quantile(pitches_mm[near], 0.5, weights=areas_mm2[near], method="inverted_cdf"))
    kept = (pitches_mm < _MAX_GAP_SPACINGS * spacing_mm) & (longest_mm < _MAX_EDGE_SPACINGS * spacing_mm)
    return Mesh(points_mm, triangles[kept]), spacing_mm


def grid_triangles(points: np.ndarray) -> np.ndarray:
    """Triangles (T, 3) between the neighbours of a range image (H, W, 3), which is NaN where unmeasured."""
    index, flat = np.arange(points[..., 0].size).reshape(points.shape[:2]), points.reshape(-1, 3)
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    triangles = np.stack([a, c, b, b, c, d], axis=-1).reshape(-1, 3)
    triangles = triangles[np.isfinite(flat).all(axis=1)[triangles].all(axis=1)]
    if not len(triangles):
        return triangles
    longest = edge_lengths(flat[triangles]).max(axis=1)
    return triangles[longest < _MAX_EDGE_SPACINGS * np.median(longest)]


def edge_lengths(corners: np.ndarray) -> np.ndarray:
    """(T, 3) for triangles (T, 3, D)."""
    return np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2)


def _projected(points_mm: np.ndarray, distance_mm: float) -> np.ndarray:
    return points_mm[:, :2] * (distance_mm / points_mm[:, 2:])


def _noise_mm(points_mm: np.ndarray, neighbours: np.ndarray) -> float:
    """The typical distance of points from the plane through their neighbours."""
    patches = points_mm[neighbours[:: len(neighbours) // 2000 + 1]]
    patches -= patches.mean(axis=1, keepdims=True)
    return float(np.median(np.linalg.svd(patches, compute_uv=False)[:, -1]) / np.sqrt(_NEIGHBOURS))


def _front_triangles(plane_mm: np.ndarray, z_mm: np.ndarray, curvature_per_mm: float) -> np.ndarray:
    """Hidden point removal: triangles (T, 3) over the points that a paraboloid can touch from the front.

    Lifted onto the paraboloid, those points form the near side of the convex hull. The paraboloid is sharp
    enough to enter the creases of a face, but cannot pass between its points to the mouth or the skull.
    """
    lifted = np.column_stack([plane_mm, z_mm + curvature_per_mm * np.square(plane_mm).sum(axis=1)])
    # Joggling ("QJ") spares Qhull the slow merging of coplanar facets, of which a grid has many.
    hull = ConvexHull(lifted, qhull_options="QJ")
    return hull.simplices[hull.equations[:, 2] < 0]


def _areas_and_pitches(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of plane triangles (T, 3, 2). The pitch is that of a square grid with gaps of the same circumradius.

    So dense scan lines count by the gaps between them, and points that nearly coincide count once.
    """
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    areas = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    return areas, np.sqrt(2) * edge_lengths(corners).prod(axis=1) / np.maximum(4 * areas, 1e-9)
