"""The whole head as a lit sculpture. Its shadows come from visibility, worked out once, on the mean."""

from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse

from recognition.face import Reconstruction
from recognition.fusion.fused_head import FusedHead
from recognition.morphable.head import WholeHead, above_neckline_mm
from ui.rendering import mesh_shading
from ui.rendering.mesh_shading import KEY_LIGHT, LitMesh

_DIRECTIONS, _SHADOW_MAP_PX, _SHADOW_BIAS_MM = 128, 320, 1.2
_SHADOW_BLURS = 5
# A place that sees less of the sky than this stays dark, whatever the blur has brought there.
_CREVICE = 0.25
# Brightness by millimetres from the eye's axis. Blank eyes unsettle, so they get irises.
_IRIS = {1.6: 0.16, 3.2: 0.42, 5.4: 0.40, 6.8: 1.0}
# Darkness by millimetres off the model's skin. Depth has no colour, so this sets hair and glasses apart.
_WORN = (2.5, 8.0), (0.0, 0.52)
# It sets in over these heights above the neckline, so that a collar does not look like a beard.
_COLLAR_MM = (44.0, 58.0)
# The key light is a soft box: this power of the cosine gives it a radius of some 25 degrees.
_KEY_POWER, _FAINTEST_LIGHT = 8, 0.005
# Of the model alone, all is a guess that lies this far from the fitted face.
_FADE_MM = 25.0
# Up to this height the model's normals stay, since the base's long triangles would fray its rim.
_BASE_MM = 8.0
# In head axes: about the middle of a bust, and a sphere around it that holds any.
_CENTRE_MM, _RADIUS_MM = np.array([0.0, 0.0, -100.0], np.float32), 175.0
# The view reaches from below the neckline to this far above the crown, so that a small head fills it too.
_FOOT_MM, _HEADROOM_MM = -146.0, 6.0
# Room is left for so much hair, lest the view zoom as it grows.
_HAIR_MM = 22.0


class _Resting(NamedTuple):
    """A head without expression."""

    control_mm: np.ndarray
    albedo: np.ndarray
    moves_mm: np.ndarray | float = 0.0
    """(V, 3): from the model's surface to the fused one."""
    tilts: np.ndarray | float = 0.0
    """(V, 3): likewise, of the normals."""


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
        self._off_the_face = _off_the_face(head)
        self._on_base = above_neckline_mm(mean_mm) < _BASE_MM
        self._may_darken = np.interp(above_neckline_mm(mean_mm), _COLLAR_MM, (0, 1))
        for ear in head.ears:
            self._may_darken[ear] = 0
        self._resting: tuple[object, _Resting] | None = None

    @cached_property
    def average(self) -> Reconstruction:
        head = self.head
        shape, expression = np.zeros(len(head.shape_basis)), np.zeros(len(head.expression_basis))
        mesh = head.mean_mm, head.mean_mm, head.control_triangles
        return Reconstruction(shape, expression, np.eye(3), np.zeros(3), *mesh)

    def lit(
        self, face: Reconstruction, view: np.ndarray, neutral: bool, fused: FusedHead | None = None
    ) -> LitMesh:
        """The fused head, or else the model alone, with the face's expression.

        `view` (3, 3) takes head axes to view axes, and may be a reflection.
        """
        control_mm, albedo, moves_mm, tilts = self._at_rest(face.shape, fused)
        vertices_mm, normals = self._finished(
            control_mm if neutral else control_mm + self.head.motion_mm(face.expression), tilts
        )
        vertices_mm += moves_mm
        soft_box = np.maximum(self._directions @ (KEY_LIGHT @ view), 0) ** _KEY_POWER
        shining = soft_box > _FAINTEST_LIGHT
        weights = (soft_box[shining] / (255 * soft_box[shining].sum())).astype(np.float32)
        light = np.array([self._openness, weights @ self._visibility[shining].astype(np.float32)])
        if fused:
            # An ear takes its shadows with it.
            light += fused.hidden * (1 - light)
        shade = albedo * mesh_shading.brightness(view @ normals.T, *light)
        crown_mm = max(control_mm[:, 1].max() + _HAIR_MM, vertices_mm[:, 1].max())
        half_mm = float(crown_mm + _HEADROOM_MM - _FOOT_MM) / 2
        pivot_mm = _CENTRE_MM + np.array([0, _FOOT_MM + half_mm, 0], np.float32)
        placed, winding = (view / half_mm) @ (vertices_mm - pivot_mm).T, -np.sign(np.linalg.det(view))
        # Crevices have no colour, or the inside of the mouth would tint the lips.
        guessed = (1 - fused.measured if fused else self._off_the_face) * np.minimum(light[0] / _CREVICE, 1)
        return LitMesh(placed, self.head.triangles, shade, winding, guessed)

    def _at_rest(self, shape: np.ndarray, fused: FusedHead | None) -> _Resting:
        """It is kept, since it costs more than a frame's lighting and changes less often."""
        source = fused or shape
        if self._resting is None or self._resting[0] is not source:
            resting = _Resting(self.head.neutral_mm(fused.shape if fused else shape), self._albedo)
            if fused:
                vertices_mm, normals = self._finished(resting.control_mm)
                tilts = mesh_shading.vertex_normals(fused.vertices_mm, self.head.triangles).T - normals
                tilts[self._on_base] = 0
                darkness = np.interp(fused.offsets_mm, *_WORN) * np.maximum(self._may_darken, fused.hidden)
                albedo = self._albedo * (1 - darkness.astype(np.float32))
                resting = _Resting(resting.control_mm, albedo, fused.vertices_mm - vertices_mm, tilts)
            self._resting = source, resting
        return self._resting[1]

    def _finished(
        self, control_mm: np.ndarray, tilts: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vertices and unit normals. Subdividing the normals is cheaper than finding them anew."""
        head = self.head
        normals = head.finish @ mesh_shading.vertex_normals(control_mm, head.control_triangles).T + tilts
        lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals)) + 1e-9
        return head.finish @ control_mm, normals / lengths[:, None]


@cache
def bust_of(head: WholeHead) -> Bust:
    """It takes some tenths of a second, so it is not for the GUI thread."""
    return Bust(head)


def _off_the_face(head: WholeHead) -> np.ndarray:
    gaps_mm = cv2.batchDistance(
        head.mean_mm, head.mean_mm[head.face_vertices], -1, normType=cv2.NORM_L2, K=1
    )[0][:, 0]
    return (head.finish @ (gaps_mm / _FADE_MM)).clip(0, 1)


def _albedo(head: WholeHead, mean_mm: np.ndarray) -> np.ndarray:
    albedo = np.ones(len(mean_mm), np.float32)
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
