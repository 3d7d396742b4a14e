"""What the scorer knows of a face in a frame, and how that is laid out in an embedding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recognition.morphable.sites import Sites

# Frames are resampled to 2 mm, so finer pixels than this bring nothing more.
FINEST_PIXEL_MM = 1.5
CONDITIONS = 10
"""How many numbers describe an observation's circumstances."""
_CIRCUMSTANCES = 7


@dataclass(frozen=True, eq=False)
class Observations:
    """N frames of one face. The arrays are numpy's, or in training torch's."""

    heights_mm: Any
    """(N, P): how far the skin, with its expression undone, stands out from the mean face at each site."""
    weights: Any
    """(N, P) from 0 to 1: how much of each site was seen as bare skin."""
    motions_mm: Any
    """(N, P): how far the expression had moved each site."""
    conditions: Any
    """(N, CONDITIONS), from which the error model tells how large each kind of error is."""
    expression_mm: Any
    """(N,): the RMS motion of the inner face."""
    nose_mm: Any
    """(N, 2): x and y in camera axes."""
    angles_deg: Any
    """(N, 2): yaw and pitch."""

    @classmethod
    def of(cls, embeddings: np.ndarray, sites: Sites) -> "Observations":
        """From embeddings (N, D) that begin as `surface_embedding` makes them."""
        ends = np.cumsum([len(sites), len(sites), sites.expression_basis.shape[2], _CIRCUMSTANCES])
        heights_mm, weights, expressions, circumstances, _ = np.split(embeddings, ends, axis=1)
        sizes_mm, nose_mm, angles_deg = np.split(circumstances, [3, 5], axis=1)
        motions_mm = sites.motions_mm(expressions)
        expression_mm = np.sqrt(np.square(motions_mm) @ sites.inner_share)
        conditions = np.column_stack(
            [
                np.log(sizes_mm),
                np.log(expression_mm + 0.3),
                expressions.sum(axis=1),
                weights @ sites.inner_share,
                angles_deg,
                np.abs(angles_deg),
            ]
        )
        return cls(heights_mm, weights, motions_mm, conditions, expression_mm, nose_mm, angles_deg)


def heights_and_weights(embeddings: np.ndarray, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    """The first two fields of their Observations, without the work of the others."""
    return embeddings[:, : len(sites)], embeddings[:, len(sites) : 2 * len(sites)]


def surface_embedding_size(sites: Sites) -> int:
    return 2 * len(sites) + sites.expression_basis.shape[2] + _CIRCUMSTANCES


def surface_embedding(
    sites: Sites,
    fitted_mm: np.ndarray,
    residuals_mm: np.ndarray,
    weights: np.ndarray,
    expression: np.ndarray,
    pixel_mm: float,
    nose_mm: np.ndarray,
    angles_deg: tuple[float, float],
) -> np.ndarray:
    """The first three arrays have a value for each vertex: the neutral fit's height over the mean face, the
    measured surface's over the fit, and how far that measurement counts.

    The residuals restore what the 3DMM cannot express, and their sizes within and between sites measure
    the camera's noise.
    """
    site_weights = sites.means(weights)
    site_residuals_mm = sites.means(weights * residuals_mm) / (site_weights + 1e-3)
    total = weights.sum() + 1
    coarse_mm2 = (sites.vertex_counts * site_weights) @ np.square(site_residuals_mm) / total
    fine_mm2 = max(weights @ np.square(residuals_mm) / total - coarse_mm2, 0)
    noise_mm = np.sqrt([fine_mm2, coarse_mm2]) + 0.05
    circumstances = [*noise_mm, max(pixel_mm, FINEST_PIXEL_MM), *nose_mm[:2], *angles_deg]
    heights_mm = sites.means(fitted_mm) + site_residuals_mm
    return np.concatenate([heights_mm, site_weights, expression, circumstances], dtype=np.float32)
