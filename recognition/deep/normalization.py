"""From a measured surface to what the stage that normalizes it, and NetF, are given. It needs no torch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recognition.deep.batch import Batch
from recognition.morphable.face_arrays import FaceArrays
from recognition.morphable.sites import Sites
from recognition.scoring.observations import ANGLE_UNIT_DEG

# Frames are resampled to 2 mm, so finer pixels than this bring nothing more.
FINEST_PIXEL_MM = 1.5


@dataclass(frozen=True, eq=False)
class MeasuredSurface(Batch):
    """The skin that was seen of B faces, as a fitted 3DMM and what that leaves unexplained."""

    shape: np.ndarray
    expression: np.ndarray
    residuals_mm: np.ndarray
    """(B, V): the measured surface's height over the fit."""
    weights: np.ndarray
    """(B, V) from 0 to 1: how far each vertex was seen as bare skin."""
    pixel_mm: np.ndarray
    angles_deg: np.ndarray
    """(B, 2): yaw and pitch."""
    nose_mm: np.ndarray
    """(B, 2): x and y in camera axes."""

    def widened(self) -> "MeasuredSurface":
        """In 32 bits, where training has kept it in 16."""
        return MeasuredSurface(*(column.astype(np.float32) for column in vars(self).values()))


class NormalizationInput(NamedTuple):
    neutral_mm: np.ndarray
    """(B, 3, V)"""
    at_vertices: np.ndarray
    """(B, 3, V): the residuals, their weights, and how far the expression moved the skin."""
    at_sites: np.ndarray
    """(B, 2, P): heights and weights."""
    conditions: np.ndarray
    """(B, CONDITIONS), each about 1 in size."""


class Normalization:
    def __init__(self, model: FaceArrays, sites: Sites) -> None:
        self._model, self._sites = model, sites

    def site_heights(self, surface: MeasuredSurface) -> tuple[np.ndarray, np.ndarray]:
        """(B, P) each: how far the skin stands out from the mean face, and how much of it was seen."""
        weights = self._sites.means(surface.weights)
        residuals_mm = self._sites.means(surface.weights * surface.residuals_mm) / (weights + 1e-3)
        return surface.shape @ self._sites.shape_basis + residuals_mm, weights

    def __call__(self, surface: MeasuredSurface) -> NormalizationInput:
        motions_mm = self._model.motions_mm(surface.expression)
        motion_mm = np.sqrt(np.square(motions_mm).mean(axis=1))
        heights_mm, weights = self.site_heights(surface)
        # The residuals' sizes between and within sites measure the camera's coarse and fine noise.
        total, site_residuals_mm = (
            surface.weights.sum(1) + 1,
            heights_mm - surface.shape @ self._sites.shape_basis,
        )
        coarse_mm2 = (weights * np.square(site_residuals_mm)) @ self._sites.vertex_counts / total
        fine_mm2 = (surface.weights * np.square(surface.residuals_mm)).sum(1) / total - coarse_mm2
        noise_mm = np.sqrt([fine_mm2.clip(0), coarse_mm2]) + 0.05
        angles = surface.angles_deg.T / ANGLE_UNIT_DEG
        sizes_mm = [motion_mm / 3 + 0.3, *noise_mm, surface.pixel_mm.clip(FINEST_PIXEL_MM) / 2]
        conditions = np.stack(
            [*angles, *np.abs(angles), weights @ self._sites.inner_share, *np.log(sizes_mm)], 1
        )
        return NormalizationInput(
            self._model.neutral_mm(surface.shape),
            np.stack([surface.residuals_mm, surface.weights, motions_mm], axis=1, dtype=np.float32),
            np.stack([heights_mm, weights], axis=1, dtype=np.float32),
            conditions.astype(np.float32),
        )
