"""An aligned face as a closed surface: what was measured, with the rest filled in."""

from dataclasses import dataclass, replace

import numpy as np

from recognition.classical.alignment.trimmed_icp import Alignment
from recognition.classical.geometry.frontal import frontal_view, grid_triangles
from recognition.classical.geometry.grid import FRONT, Grid
from recognition.classical.geometry.range_image import RangeImage, blurred, filled
from recognition.face import Reconstruction
from recognition.morphable.pen import PEN

_MESH_GRID = replace(FRONT, columns=64, rows=64)
_MAX_BEFORE_MM = 16.0
"""What lies further before the reference is hair or a hand."""
_MAX_BEHIND_MM = 24.0
"""What lies further behind it is a throat or an ear."""
_FILLING_MM = 4.0
_PEN_SMOOTHING_MM = 1.6
"""For the normalized image, which is shown but not recognized."""


def _outline(grid: Grid) -> np.ndarray:
    """How far out each pixel is on an oval from chin to forehead, which has its rim at 1."""
    x, y = grid.places_mm()
    return np.hypot(x / (58 + 0.09 * y), (y - 1) / 77)


def _oval_mesh() -> tuple[np.ndarray, np.ndarray]:
    """The pixels of _MESH_GRID that are vertices, and triangles among those."""
    triangles = grid_triangles(_MESH_GRID.rows, _MESH_GRID.columns)
    inside = triangles[(_outline(_MESH_GRID).ravel()[triangles] <= 1).all(axis=1)]
    pixels, renumbered = np.unique(inside, return_inverse=True)
    return pixels, renumbered.reshape(-1, 3).astype(np.int32)


_ON_FACE = _outline(FRONT) <= 1
_MESH_PIXELS, _MESH_TRIANGLES = _oval_mesh()


@dataclass(frozen=True, eq=False)
class Surface:
    """Images on FRONT."""

    height_mm: np.ndarray
    seen: np.ndarray
    """Where the camera measured skin."""
    covered: np.ndarray
    """Where it measured something before the face."""

    @classmethod
    def of(cls, image: RangeImage, pose: Alignment, reference_mm: np.ndarray) -> "Surface":
        """What is missing is taken from the other side of the face, or else from around it."""
        residuals = frontal_view(image, pose.rotation, pose.translation_mm) - reference_mm
        seen = (residuals < _MAX_BEFORE_MM) & (residuals > -_MAX_BEHIND_MM)
        either = seen | seen[:, ::-1]
        known = np.where(either, np.where(seen, residuals, residuals[:, ::-1]), 0)
        closed = np.where(either, known, filled(known, either, _FILLING_MM / FRONT.pixel_mm[0], 0.0))
        return cls(reference_mm + closed, seen, residuals >= _MAX_BEFORE_MM)

    def normalized_mm(self) -> np.ndarray:
        smooth = blurred(self.height_mm, _PEN_SMOOTHING_MM / FRONT.pixel_mm[0])
        return (smooth + np.float32(PEN.floor_mm)).clip(1) * _ON_FACE


def mesh_of(normalized_mm: np.ndarray, rotation: np.ndarray, nose_mm: np.ndarray) -> Reconstruction:
    # Dividing by the share of face keeps the zeros beside it from pulling the rim down.
    height, share = (FRONT.resampled(image, _MESH_GRID) for image in (normalized_mm, np.sign(normalized_mm)))
    points = np.stack([*_MESH_GRID.places_mm(), height / share.clip(0.1) - PEN.floor_mm], axis=-1)
    vertices, nothing = points.reshape(-1, 3)[_MESH_PIXELS], np.empty(0, np.float32)
    return Reconstruction(nothing, nothing, rotation, nose_mm, vertices, vertices, _MESH_TRIANGLES)
