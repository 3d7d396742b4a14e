"""The within-person covariance of an observation, or of the mean of several, from its own conditions.

It is a sum of fixed kinds of error: noise at several correlation lengths, learned patterns such as a change
of weight, and misfit wherever an expression moved the skin. A small regression gives the size of each. Of
each kind a learned share is common to all frames, a share stays only while the head does, and the rest is
fresh; so evidence adds up over frames and views, but never past what they share.

`xp` is numpy, or torch in training, which fits these very functions by maximum likelihood.
"""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from recognition.morphable.sites import Sites
from recognition.scoring.observations import Observations

CORRELATION_LENGTHS_MM = (3.0, 6.0, 12.0, 25.0)
MOTION_LENGTHS = [0, 2]
"""Which of those lengths an expression's misfit has."""
WHITE_KINDS = 2
"""Independent for each site: everywhere, and where a site was seen in part."""
FINE_KINDS = 4
"""The first kinds are a camera's fine noise, which decides how much each frame counts in a mean."""
SHAPE_KINDS = slice(WHITE_KINDS + len(CORRELATION_LENGTHS_MM) - 1, -len(MOTION_LENGTHS))
"""The smoothest kind and the patterns: a changed face or calibration, or a cover that was missed."""
USUAL_CHANGE = 1 / 3
"""Those kinds are heavy-tailed. On most occasions they have this share of their variance, and the matcher
allows for the rest as a rare event."""
MIN_WEIGHT = 0.2
"""A site that was seen less than this holds the fit's guess, not a measurement, and is left out."""
MOTION_UNIT_MM = 5.0
_UNSEEN_MM2, _FLOOR_MM2 = 1e4, 1e-3
# A fit's pose is uncertain by about this shift, and by a turn that moves a point this far away as much.
_SHIFT_MM, _LEVER_MM = 2.0, 50.0


@dataclass(frozen=True, eq=False)
class Pool:
    """The mean of some observations."""

    heights_mm: Any
    weights: Any
    motions_mm: Any
    variances: Any
    """(K,): the factor on each kind of error."""
    noise_mm2: Any
    """The variance of the camera's smooth noise in a single frame."""


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """For C conditions, H hidden units, P sites and K kinds: white, smooth, patterns, then motion."""

    condition_mean: Any  # (C,)
    condition_sigma: Any  # (C,)
    hidden_weights: Any  # (C + 1, H); here and below, the last row is the intercept
    output_weights: Any  # (H, K)
    linear_weights: Any  # (C + 1, K)
    bias_mm: Any  # (C + 1, P): a camera's smoothing, for one, flattens every nose
    share_logits: Any  # (K, 3): common, lasting and fresh
    log_reach: Any  # (K, 2): over how many degrees and millimetres of motion the lasting share fades
    log_site_scales: Any  # (1 + lengths, P): of white and of smooth noise
    patterns_mm: Any  # (groups, P, rank)

    def pool(self, seen: Observations, xp: ModuleType = np) -> Pool:
        conditions = (seen.conditions - self.condition_mean) / self.condition_sigma
        hidden = xp.tanh(_affine(conditions, self.hidden_weights))
        sigmas = xp.exp(hidden @ self.output_weights + _affine(conditions, self.linear_weights))
        shares = 1 / (sigmas[:, :FINE_KINDS] ** 2).sum(1)
        shares = shares / shares.sum()
        site_shares = shares[:, None] * (seen.weights + 1e-4)
        weights = site_shares.sum(0)
        heights_mm = seen.heights_mm - _affine(conditions, self.bias_mm)

        moves2 = [((place[:, None] - place) ** 2).sum(-1) for place in (seen.angles_deg, seen.nose_mm)]
        fading = xp.exp(-2 * self.log_reach)[..., None, None]
        lasting = xp.exp(-moves2[0] * fading[:, 0] - moves2[1] * fading[:, 1])
        parts = (shares[:, None] * sigmas).T
        sums = [parts.sum(1) ** 2, ((parts[:, None] @ lasting)[:, 0] * parts).sum(1), (parts**2).sum(1)]
        mix = xp.exp(self.share_logits)
        return Pool(
            (site_shares * heights_mm).sum(0) / weights,
            weights,
            (site_shares * seen.motions_mm).sum(0) / weights,
            (xp.stack(sums).T * mix).sum(1) / mix.sum(1),
            shares @ (sigmas[:, WHITE_KINDS : SHAPE_KINDS.start] ** 2).sum(1),
        )

    def kernels(self, smooth: Any, xp: ModuleType = np) -> Any:
        """(lengths + groups, P, P): the covariances of the kinds between the white ones and motion."""
        scales = xp.exp(self.log_site_scales[1:])
        patterns = self.patterns_mm @ self.patterns_mm.swapaxes(1, 2)
        return xp.concatenate([smooth * scales[:, :, None] * scales[:, None], patterns])

    def white_mm2(self, weights: Any, variances: Any, xp: ModuleType = np) -> Any:
        """(..., P) from a pool's weights (..., P) and variances (..., K)."""
        partly_seen = ((1 - weights) / (weights + 0.01)) ** 2
        noise_mm2 = xp.exp(2 * self.log_site_scales[0]) * (
            variances[..., :1] + variances[..., 1:2] * partly_seen
        )
        return noise_mm2 + _FLOOR_MM2 + _UNSEEN_MM2 * (weights < MIN_WEIGHT)


def smooth_kernels(sites: Sites) -> np.ndarray:
    """(lengths, P, P): the correlation of white noise that is blurred by each of CORRELATION_LENGTHS_MM."""
    places_mm = sites.places_mm.astype(np.float32)
    distances_mm2 = sum(np.square(axis[:, None] - axis) for axis in places_mm.T)
    # The clip keeps out subnormal numbers, with which a CPU computes very slowly.
    return np.array([np.exp(-np.minimum(distances_mm2 / (4 * mm**2), 15)) for mm in CORRELATION_LENGTHS_MM])


def rigid_modes_mm(sites: Sites) -> np.ndarray:
    """(P, 6): what an error in the fitted pose does to the heights."""
    turns = np.cross(sites.places_mm, sites.normals) / _LEVER_MM
    return _SHIFT_MM * np.hstack([sites.normals, turns]).astype(np.float32)


def _affine(inputs: Any, weights: Any) -> Any:
    return inputs @ weights[:-1] + weights[-1]
