"""The whole head as a lit sculpture. Its shadows come from visibility, worked out once, on the mean."""

from functools import cache, cached_property

import cv2
import numpy as np
from scipy import sparse

from recognition.face import Reconstruction
from recognition.morphable.head import WholeHead
from ui.rendering import mesh_shading
from ui.rendering.mesh_shading import KEY_LIGHT, LitMesh

_DIRECTIONS, _SHADOW_MAP_PX, _SHADOW_BIAS_MM = 128, 320, 1.2
_SHADOW_BLURS = 5
# A place that sees less of the sky than this stays dark, whatever the blur has brought there.
_CREVICE = 0.25
# Brightness by millimetres from the eye's axis. Blank eyes unsettle, so they get irises.
_IRIS = {1.6: 0.16, 3.2: 0.42, 5.4: 0.40, 6.8: 1.0}
# Fits of resting faces reach such weights, which would part everyone's lips, in all but the smile.
_RESTING_WEIGHT = 0.22
# The key light is a soft box: this power of the cosine gives it a radius of some 25 degrees.
_KEY_POWER, _FAINTEST_LIGHT = 8, 0.005
# What is not measured is dimmed to this share, over this distance from the face.
_GUESSED_LIGHT, _FADE_MM = 0.66, 60.0
# In head axes: about the middle of a bust, and a sphere around it that holds any.
_CENTRE_MM, _RADIUS_MM = np.array([0.0, 0.0, -100.0], np.float32), 175.0
# The view reaches from below the neckline to this far above the crown, so that a small head fills it too.
_FOOT_MM, _HEADROOM_MM = -146.0, 12.0


class Bust:
    def __init__(self, head: WholeHead) -> None:
        self.head = head
        mean_mm, normals = self._finished(head.mean_mm)
        self._directions = _spread_over_sphere(_DIRECTIONS)
        lifted = (mean_mm + _SHADOW_BIAS_MM * normals - _CENTRE_MM) / _RADIUS_MM
        unit = (mean_mm - _CENTRE_MM) / _RADIUS_MM
        # One direction at a time, since each such table of floats would take 10 MB.
        seen = np.array([_is_seen(lifted, unit, head.triangles, way) for way in self._directions])
        sky, open_sky = np.zeros((2, len(normals)), np.float32)
        for way, sees in zip(self._directions, seen, strict=True):
            sky += (facing := np.maximum(normals @ way, 0))
            open_sky += sees * facing
        openness = open_sky / sky
        blur = _neighbour_mean(head.triangles)
        self._openness = blur @ openness
        """(V,): ambient occlusion. It is 0 inside the mouth, which so stays dark when it opens."""
        self._visibility = np.empty(seen.shape, np.uint8)
        """(directions, V), from 0 to 255."""
        for way, sees, row in zip(self._directions, seen, self._visibility, strict=True):
            visible = np.where(normals @ way > 0, sees, openness)
            for _ in range(_SHADOW_BLURS):
                visible = blur @ visible
            row[:] = np.rint(255 * visible * np.minimum(self._openness / _CREVICE, 1))
        self._albedo = _albedo(head, mean_mm)
        self._smiles = np.array([name.startswith("mouthSmile") for name in head.expression_names], bool)
        self._neutral: tuple[np.ndarray | None, np.ndarray] = None, head.mean_mm

    @cached_property
    def average(self) -> Reconstruction:
        head = self.head
        shape, expression = np.zeros(len(head.shape_basis)), np.zeros(len(head.expression_basis))
        mesh = head.mean_mm, head.mean_mm, head.control_triangles
        return Reconstruction(shape, expression, np.eye(3), np.zeros(3), *mesh)

    def lit(self, face: Reconstruction, view: np.ndarray, neutral: bool) -> LitMesh:
        """`view` (3, 3) takes head axes to view axes, and may be a reflection."""
        # The shape's basis is seven times the expression's, and a steadied shape seldom changes.
        if self._neutral[0] is not face.shape:
            self._neutral = face.shape, self.head.neutral_mm(face.shape)
        control_mm = self._neutral[1]
        vertices_mm, normals = self._finished(
            control_mm if neutral else self.head.with_expression(control_mm, self._at_ease(face.expression))
        )
        soft_box = np.maximum(self._directions @ (KEY_LIGHT @ view), 0) ** _KEY_POWER
        shining = soft_box > _FAINTEST_LIGHT
        weights = (soft_box[shining] / (255 * soft_box[shining].sum())).astype(np.float32)
        unshadowed = weights @ self._visibility[shining].astype(np.float32)
        shade = self._albedo * mesh_shading.brightness(view @ normals.T, self._openness, unshadowed)
        half_mm = float(control_mm[:, 1].max() + _HEADROOM_MM - _FOOT_MM) / 2
        pivot_mm = _CENTRE_MM + np.array([0, _FOOT_MM + half_mm, 0], np.float32)
        winding = -np.sign(np.linalg.det(view))
        return LitMesh((view / half_mm) @ (vertices_mm - pivot_mm).T, self.head.triangles, shade, winding)

    def _at_ease(self, expression: np.ndarray) -> np.ndarray:
        return np.where(self._smiles, expression, expression**3 / (expression**2 + _RESTING_WEIGHT**2))

    def _finished(self, control_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vertices and unit normals. Subdividing the normals is cheaper than finding them anew."""
        head = self.head
        normals = head.finish @ mesh_shading.vertex_normals(control_mm, head.control_triangles).T
        lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals)) + 1e-9
        return head.finish @ control_mm, normals / lengths[:, None]


@cache
def bust_of(head: WholeHead) -> Bust:
    """It takes some tenths of a second, so it is not for the GUI thread."""
    return Bust(head)


def _albedo(head: WholeHead, mean_mm: np.ndarray) -> np.ndarray:
    gaps_mm = cv2.batchDistance(
        head.mean_mm, head.mean_mm[head.face_vertices], -1, normType=cv2.NORM_L2, K=1
    )[0][:, 0]
    albedo = head.finish @ np.interp(gaps_mm, (0, _FADE_MM), (1, _GUESSED_LIGHT)).astype(np.float32)
    for eye in head.eyeballs:
        across_mm = mean_mm[eye, :2] - (mean_mm[eye, :2].min(axis=0) + mean_mm[eye, :2].max(axis=0)) / 2
        albedo[eye] = np.interp(np.linalg.norm(across_mm, axis=1), [*_IRIS], [*_IRIS.values()])
    return albedo


def _neighbour_mean(triangles: np.ndarray) -> sparse.csr_array:
    ends = np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    links = sparse.csr_array((np.ones(len(ends[0]), np.float32), ends))
    return sparse.diags_array(1 / links.sum(axis=1)) @ links


def _spread_over_sphere(count: int) -> np.ndarray:
    """A Fibonacci lattice (count, 3)."""
    y, angle = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    radius = np.sqrt(1 - y * y)
    return np.column_stack([radius * np.cos(angle), y, radius * np.sin(angle)]).astype(np.float32)


def _is_seen(points: np.ndarray, vertices: np.ndarray, triangles: np.ndarray, way: np.ndarray) -> np.ndarray:
    """Whether each point lies in front of the mesh from this direction. Both are within the unit sphere."""
    across = np.cross((0, 1, 0), way)
    across /= np.linalg.norm(across)
    view = np.array([across, np.cross(way, across), way])
    turned, (x, y, z), half = view @ vertices.T, view @ points.T, _SHADOW_MAP_PX / 2
    nearest = mesh_shading.rasterize(
        LitMesh(turned, triangles, turned[2] + 2), _SHADOW_MAP_PX, _SHADOW_MAP_PX
    )
    rows, columns = np.rint([half - half * y, half + half * x]).astype(int).clip(0, _SHADOW_MAP_PX - 1)
    return z + 2 >= nearest[rows, columns]
