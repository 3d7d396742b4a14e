"""How a 3D face is lit, and how it is drawn where OpenGL is missing.

View axes are x right, y up and z toward the viewer; the projection is orthographic.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from recognition.face import Reconstruction
from ui.rendering.pictures import smooth_outline

KEY_LIGHT = np.array([-0.52, 0.50, 0.693], np.float32)
_FILL_LIGHT = np.array([0.62, -0.05, 0.78], np.float32)
_RIM_LIGHT = np.array([0.86, 0.36, -0.36], np.float32)
_TONES_RGB = {
    0: (12, 11, 16),
    40: (58, 52, 60),
    110: (140, 126, 120),
    190: (216, 202, 186),
    255: (255, 249, 238),
}
_GUESSED_TONES_RGB = {0: (10, 14, 24), 110: (52, 76, 116), 255: (128, 166, 220)}
_BLENDS = 32
_STONE_RGB, _SLATE_RGB = (
    np.stack([np.interp(range(256), [*tones], tone) for tone in np.array([*tones.values()]).T], 1)
    for tones in (_TONES_RGB, _GUESSED_TONES_RGB)
)
PALETTE_RGB = np.linspace(_STONE_RGB, _SLATE_RGB, _BLENDS)
"""(blends, 256, 3): from warm stone for what was measured to slate blue for a guess, by brightness."""
_PALETTE_BGRA = np.pad(PALETTE_RGB[..., ::-1], ((0, 0), (0, 0), (0, 1))).astype(np.uint8, "C").view(np.uint32)
# The blend changes slowly over a head, so it is drawn this many times smaller, and spread past the outline.
_BLEND_SHRINK, _AROUND = 3, np.ones((3, 3), np.uint8)
# Well in front of the face at any zoom.
_VIEWER_Z = 100.0


@dataclass(frozen=True, eq=False)
class LitMesh:
    vertices: np.ndarray
    """(3, V) in view axes, in which -1 to 1 is the view's height."""
    triangles: np.ndarray
    shade: np.ndarray
    """(V,) 0 to 1."""
    winding: float = 0.0
    """As in `interpolate`. A closed mesh sets it, so that the half that faces away costs nothing."""
    guessed: np.ndarray | None = None
    """(V,) from 0, where the surface was measured, to 1."""

    @property
    def blends(self) -> np.ndarray:
        """(V,): rows of PALETTE_RGB."""
        return np.zeros_like(self.shade) if self.guessed is None else (_BLENDS - 1) * self.guessed


def lit_surface(face: Reconstruction, view: np.ndarray) -> LitMesh:
    """A measured surface, which has no head. `view` (3, 3) takes head axes to view axes."""
    vertices = face.vertices_mm - (face.vertices_mm.min(axis=0) + face.vertices_mm.max(axis=0)) / 2
    vertices /= 1.15 * np.linalg.norm(vertices, axis=1).max()
    return LitMesh(
        view @ vertices.T, face.triangles, brightness(view @ vertex_normals(vertices, face.triangles))
    )


def vertex_normals(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(3, V) of unit length, from vertices (V, 3)."""
    a, b, c = vertices.T.take(triangles.T, axis=1).swapaxes(0, 1)
    corners = triangles.T.ravel()
    normals = np.array(
        [np.bincount(corners, np.tile(part, 3), len(vertices)) for part in np.cross(b - a, c - a, axis=0)],
        np.float32,
    )
    return normals / (np.linalg.norm(normals, axis=0) + 1e-12)


def brightness(
    normals: np.ndarray, openness: np.ndarray | float = 1.0, unshadowed: np.ndarray | float = 1.0
) -> np.ndarray:
    """(V,) 0 to 1, as in a portrait studio: a key light from the upper left, a fill, and a rim light."""
    key, fill, rim = np.maximum(np.array([KEY_LIGHT, _FILL_LIGHT, _RIM_LIGHT]) @ normals, 0)
    ambient = 0.15 + 0.05 * normals[1] + 0.17 * fill + 0.5 * rim * rim
    return np.clip(0.70 * key * unshadowed + ambient * openness, 0.02, 1)


def rasterize(mesh: LitMesh, width_px: int, height_px: int) -> np.ndarray:
    """(height, width) float32: `shade` interpolated over the mesh, 0 off it."""
    from sensors.geometry.rasterizer import interpolate  # numba would delay the window's first paint

    (x, y, z), half = mesh.vertices, height_px / 2
    columns, rows = width_px / 2 + half * x, half - half * y
    return interpolate(
        columns, rows, _VIEWER_Z - z, mesh.triangles, mesh.shade, (height_px, width_px), mesh.winding
    )


def picture(mesh: LitMesh, width_px: int, height_px: int) -> np.ndarray:
    """(height, width, 4) uint8 BGRA, anti-aliased at a tenth of the cost of supersampling."""
    shade = rasterize(mesh, width_px, height_px)
    grey = cv2.GaussianBlur(cv2.convertScaleAbs(shade, alpha=255), (3, 3), 0.55)
    small = width_px // _BLEND_SHRINK + 1, height_px // _BLEND_SHRINK + 1
    blends = cv2.dilate(cv2.convertScaleAbs(rasterize(replace(mesh, shade=mesh.blends), *small)), _AROUND)
    index = cv2.resize(blends, (width_px, height_px)) * np.uint16(256) + grey
    pixels = _PALETTE_BGRA.take(index).view(np.uint8).reshape(height_px, width_px, 4)
    pixels[..., 3] = smooth_outline(shade > 0)
    return pixels
