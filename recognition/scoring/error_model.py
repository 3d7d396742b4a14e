"""How the heights of an observation, or the mean of several, differ from the person's own.

heights = blurred(true heights) + patterns @ (scales * a) + local * (smooth @ b) + c / precisions

Here a, b and c are standard normal, and NetF has read all sizes from the frame. Of each error a learned share
is common to all frames, a share stays only while the head does, and the rest is fresh. So evidence adds up
over frames and views, but never past what they share.

`xp` is numpy, or torch in training, which fits these very functions together with NetF.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from recognition.morphable.sites import Sites
from recognition.scoring.observations import ANGLE_UNIT_DEG, BLURS_MM, Observations

# A fit's pose is uncertain by about this shift, and by a turn that moves a point this far away as much.
_SHIFT_MM, _LEVER_MM = 2.0, 50.0
_TINY = 1e-10


@dataclass(frozen=True, eq=False)
class Pool:
    """The mean of some observations, with their fields."""

    heights_mm: Any
    precisions: Any
    local_mm: Any
    pattern_scales: Any
    lost_detail: Any


@dataclass(frozen=True, eq=False)
class ErrorModel:
    patterns_mm: Any
    """(P, R): such as a change of weight, or what is left of a camera's bias."""
    smooth: Any
    """(P, Q): a basis for errors that neighbouring sites share."""
    share_logits: Any
    """(2 + R, 3): common, lasting and fresh, of the sites' own noise, the local error and each pattern."""
    log_reach: Any
    """(2,): over how many degrees and millimetres of motion the lasting share fades."""
    bias_mm: Any
    """(CONDITIONS + 1, P), with the intercept last. It is 0 until it is adapted to a user's camera."""
    log_noise_factors: Any
    """(2,): on the sites' own noise and on the local error, likewise."""

    def pool(self, seen: Observations, xp: ModuleType = np) -> Pool:
        own_factor, local_factor = xp.exp(self.log_noise_factors)
        precisions, local_mm = seen.precisions / own_factor, seen.local_mm * local_factor
        # Each site of each frame counts by the inverse of its variance, 1 / precision^2 + local^2.
        damped = precisions / (1 + (precisions * local_mm) ** 2)
        weights = damped * precisions + _TINY
        totals = weights.sum(-2)[..., None, :]
        site_shares, shares = weights / totals, (weights.sum(-1) / totals.sum(-1))[..., None]

        reach = xp.exp(self.log_reach)
        places = xp.concatenate(
            [seen.conditions[..., :2] * ANGLE_UNIT_DEG / reach[0], seen.nose_mm / reach[1]], -1
        )
        lasting = xp.exp(-((places[..., None, :] - places[..., None, :, :]) ** 2).sum(-1))
        mix = xp.exp(self.share_logits.T) / xp.exp(self.share_logits).sum(1)

        def sigma(parts: Any, mix: Any) -> Any:
            """Of a sum of errors with these sigmas (N, K)."""
            common, stays, fresh = parts.sum(-2) ** 2, ((lasting @ parts) * parts).sum(-2), (parts**2).sum(-2)
            return xp.sqrt(mix[0] * common + mix[1] * stays + mix[2] * fresh + _TINY)

        heights_mm = seen.heights_mm - seen.conditions @ self.bias_mm[:-1] - self.bias_mm[-1]
        return Pool(
            (site_shares * heights_mm).sum(-2),
            (precisions.sum(-2) > 0) / sigma(damped / totals, mix[:, 0]),
            sigma(site_shares * local_mm, mix[:, 1]),
            sigma(shares * seen.pattern_scales, mix[:, 2:]),
            (shares * seen.lost_detail).sum(-2),
        )

    def factors_mm(self, pool: Pool, xp: ModuleType = np) -> Any:
        """(P, R + Q): F, where the errors' covariance is F F' + diag(precisions)^-2."""
        patterns_mm = self.patterns_mm * pool.pattern_scales[..., None, :]
        return xp.concatenate([patterns_mm, self.smooth * pool.local_mm[..., None]], -1)


def likelihood(precisions: Any, factors_mm: Any, loadings_mm: Any, xp: ModuleType = np) -> tuple[Any, Any]:
    """Of a latent z (D,), where heights = loadings @ z + error: its precision (D, D), and the projection
    (D, P) of the heights that gives its shift. By Woodbury's identity, nothing of P by P is needed."""
    factors, loadings = (columns * precisions[..., None] for columns in (factors_mm, loadings_mm))
    identity = xp.eye(factors.shape[-1], dtype=factors.dtype, device=factors.device)
    unexplained = loadings - factors @ xp.linalg.solve(factors.mT @ factors + identity, factors.mT @ loadings)
    return loadings.mT @ unexplained, (unexplained * precisions[..., None]).mT


def detail_of(columns_mm: np.ndarray, sites: Sites) -> np.ndarray:
    """(blurs, P, K): what each of BLURS_MM takes away from surfaces (P, K). The last takes everything."""
    kernels = [gaussian_kernel(sites, width_mm) * sites.vertex_counts for width_mm in BLURS_MM[:-1]]
    blurred_mm = [kernel @ columns_mm / kernel.sum(axis=1, keepdims=True) for kernel in kernels]
    return (columns_mm - np.array([*blurred_mm, 0 * columns_mm])).astype(np.float32)


def gaussian_kernel(sites: Sites, width_mm: float) -> np.ndarray:
    """(P, P)"""
    distances_mm2 = sum(np.square(axis[:, None] - axis) for axis in sites.places_mm.astype(np.float32).T)
    # The clip keeps out subnormal numbers, with which a CPU computes very slowly.
    return np.exp(-np.minimum(distances_mm2 / (2 * width_mm**2), 15))


def rigid_modes_mm(sites: Sites) -> np.ndarray:
    """(P, 6): what an error in the fitted pose does to the heights."""
    turns = np.cross(sites.places_mm, sites.normals) / _LEVER_MM
    return _SHIFT_MM * np.hstack([sites.normals, turns]).astype(np.float32)
