"""Fits the 3DMM to the measured depth: robust point-to-plane Gauss-Newton steps under the model's prior.

The stages sum the normal equations over the vertices. They are solved here, as a GPU is slow at small solves.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from recognition.deep.batch import Batch
from recognition.deep.crop import CROP, Crops
from recognition.deep.parameters import FaceParameters, quaternion_matrix
from recognition.deep.runtimes.runtime import Runtime
from recognition.deep.settings import FITTING, Step
from recognition.models.parts import Part
from recognition.morphable.face_arrays import FaceArrays


@dataclass(frozen=True, eq=False)
class Surface(Batch):
    """What a face is fitted to."""

    layers: np.ndarray
    """(B, 3, 128, 128): a crop's relief, where that is missing, and where it is skin."""
    distance_mm: np.ndarray

    @classmethod
    def of(cls, crops: Crops, skin: np.ndarray) -> "Surface":
        layers = [crops.relief_mm, crops.relief_mm >= CROP.depth_mm, skin]
        return cls(np.stack(layers, axis=1, dtype=np.float32), crops.distance_mm)


class Refiner:
    """Fits the pose and the coefficients from `first_mode` on."""

    def __init__(self, runtime: Runtime, model: FaceArrays, first_mode: int) -> None:
        self._runtime, self._model, self._first = runtime, model, first_mode
        self.modes = runtime.resident(model.modes[first_mode:])
        sigmas, shape_modes = dict(FITTING.wider_expression_sigmas), model.shape_modes - first_mode
        expression = [sigmas.get(name, FITTING.expression_sigma) ** -2 for name in model.expression_names]
        precision = np.array([*FITTING.pose_precision, *[1.0] * shape_modes, *expression], np.float32)
        self._precision, self._damped_prior = precision[6:], np.diag(precision * FITTING.damping)
        penalties = np.array([0, FITTING.l1_penalty], np.float32)
        self._l1_penalty = penalties.repeat([shape_modes, model.expression_modes])
        self._sample = cache(self._make_sample)

    def __call__(
        self, surface: Surface, start: FaceParameters, base_mm: np.ndarray, steps: tuple[Step, ...]
    ) -> tuple[FaceParameters, np.ndarray]:
        """The fit, and the share (B,) of skin that lay on the surface before the last step.

        `base_mm` (B, 3, V) are the vertices where these coefficients are all 0.
        """
        fit, noise_scale = start, np.ones_like(surface.distance_mm)
        for step in steps:
            scales_mm = np.full((len(noise_scale), 2), step.tolerance_mm, np.float32)
            scales_mm[:, 1] *= noise_scale
            coefficients, sample = fit.coefficients[:, self._first :], self._sample(step.vertices)
            sums, summary = self._runtime.run(
                Part.NORMAL_EQUATIONS if step.vertices else Part.GRADIENT,
                *(surface.layers, surface.distance_mm, fit.rotation, fit.translation_mm),
                *(base_mm, coefficients, scales_mm, self.modes, *sample),
            )
            weight, residual_mm, met_share = summary.T
            if step.vertices:
                data_hessian, sums = sums[:, :-1, :-1], sums[:, -1, :-1]
                hessian_weight = np.maximum(weight, 1e-6)
            noise_mm = FITTING.noise_mm * step.tolerance_mm / steps[-1].tolerance_mm * noise_scale
            precision = FITTING.measurements / len(sample[1]) / noise_mm**2
            hessian = data_hessian * (precision * weight / hessian_weight)[:, None, None] + self._damped_prior
            descent = sums * precision[:, None]
            descent[:, 6:] -= self._precision * coefficients + self._l1_penalty
            fit = self._stepped(fit, hessian, descent)
            usual_mm = FITTING.usual_residual_share * step.tolerance_mm
            noise_scale = np.minimum(np.maximum(residual_mm / usual_mm, 1), FITTING.max_noise_scale)
        return fit, met_share

    def _make_sample(self, count: int | None) -> list[Any]:
        """The stages' last arguments, for the first `count` vertices or else for all."""
        model, oval = self._model, FITTING.hairless
        x, y, _ = model.mean_mm[:, :count]
        radius = np.hypot(x / oval.half_width_mm, np.maximum(y - oval.centre_y_mm, 0) / oval.height_mm)
        arrays = [model.neighbours[:, :count], 1 / (1 + radius**oval.falloff_power)]
        arrays += [*model.modes[self._first :, :, :count].swapaxes(0, 1)] if count else []
        return [self._runtime.resident(array) for array in arrays]

    def _stepped(self, fit: FaceParameters, hessian: np.ndarray, descent: np.ndarray) -> FaceParameters:
        bounds = -fit.coefficients[:, self._model.shape_modes :]
        change = np.array(
            [solve_with_bounds(*system) for system in zip(hessian, descent, bounds, strict=True)]
        )
        coefficients, turn = fit.coefficients.copy(), np.ones((len(change), 4), np.float32)
        coefficients[:, self._first :] += change[:, 6:]
        turn[:, 1:] = change[:, :3] / 2
        shift_mm = (fit.rotation @ change[:, 3:6, None])[..., 0]
        return FaceParameters(
            coefficients, fit.rotation @ quaternion_matrix(turn), fit.translation_mm + shift_mm
        )


def solve_with_bounds(hessian: np.ndarray, target: np.ndarray, bound: np.ndarray) -> np.ndarray:
    """Solve the normal equations with the last unknowns at `bound` or more. It overwrites the Hessian.

    Those are the expression weights. A negative one would explain away part of the identity.
    """
    bounded = len(bound)
    lower, _ = lapack.spotrf(hessian.T, lower=True, overwrite_a=True)
    forward, corner = blas.strsv(lower, target, lower=True), lower[-bounded:, -bounded:]
    schur_complement = corner @ corner.T
    reduced_target = corner @ forward[-bounded:] - schur_complement @ bound
    pinned = np.zeros(bounded, bool)
    for _ in range(4):
        # Active set by penalty: a pinned weight stays just below its bound while the constraint is active.
        excess = lapack.sposv(schur_complement + np.diag(pinned * np.float32(1e7)), reduced_target)[1]
        if (pinned == (excess < 0)).all():
            break
        pinned = excess < 0
    last = bound + np.maximum(excess, 0)
    forward[-bounded:] = corner.T @ last
    solution = blas.strsv(lower, forward, lower=True, trans=1)
    solution[-bounded:] = last
    return solution
