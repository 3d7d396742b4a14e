"""From the embeddings of one face to evidence about who it is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas, cholesky

from recognition.morphable.sites import Sites
from recognition.scoring import error_model
from recognition.scoring.error_model import MOTION_LENGTHS, MOTION_UNIT_MM, WHITE_KINDS, ErrorModel
from recognition.scoring.observations import Observations, heights_and_weights
from recognition.scoring.plda import Gaussian, Plda, SameOrNot
from recognition.scoring.thresholds import Thresholds

# A frame that hides more of the inner face than this, of what a keyframe showed, cannot be held against it.
_MAX_LOST_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class ExtraError:
    """Within-person covariance beyond the error model's, which knows rendered faces only."""

    constant_mm2: np.ndarray
    """(P, P): how real faces err, and the detail of a face that lies outside the PLDA's loadings."""
    per_expression: np.ndarray
    """(P, P), for each square millimetre of an expression's RMS motion."""
    per_motion: float = 0.0
    """Added to the variance of each kind of error that follows the skin's motion."""


class SurfaceErrors:
    """The mean heights of some embeddings, and their covariance."""

    def __init__(self, sites: Sites, errors: ErrorModel, extra: ExtraError | None = None) -> None:
        self.sites, self._errors = sites, errors
        nothing = np.zeros((len(sites), len(sites)), np.float32)
        extra = extra or ExtraError(nothing, nothing)
        smooth, rigid_mm = error_model.smooth_kernels(sites), error_model.rigid_modes_mm(sites)
        fixed = [extra.constant_mm2 + rigid_mm @ rigid_mm.T, extra.per_expression]
        self._kernels = np.concatenate([errors.kernels(smooth), fixed], dtype=np.float32)
        self._motion_kernels, self._per_motion = smooth[MOTION_LENGTHS], float(extra.per_motion)

    def __call__(
        self, embeddings: np.ndarray, change: float = error_model.USUAL_CHANGE
    ) -> tuple[error_model.Pool, np.ndarray]:
        seen = Observations.of(embeddings, self.sites)
        pool = self._errors.pool(seen)
        pool.variances[error_model.SHAPE_KINDS] *= change
        _, fixed, moving = np.split(pool.variances, [WHITE_KINDS, -len(MOTION_LENGTHS)])
        motions = pool.motions_mm / np.float32(MOTION_UNIT_MM)
        covariance = np.tensordot(moving + np.float32(self._per_motion), self._motion_kernels, 1)
        covariance *= motions
        covariance *= motions[:, None]
        factors = np.array([*fixed, 1, seen.expression_mm.mean() ** 2], np.float32)
        covariance += np.tensordot(factors, self._kernels, 1)
        covariance.flat[:: len(covariance) + 1] += self._errors.white_mm2(pool.weights, pool.variances)
        return pool, covariance


@dataclass(frozen=True, eq=False)
class PldaEvidence:
    plda: Plda
    likelihood: Gaussian
    """Of the PLDA's latent."""
    information: float
    gain: float
    """The share of the person's own shape that so noisy a fit shows."""
    projection: np.ndarray
    """(D, P): what a change of the heights does to the likelihood's shift."""

    def same_person_llr(self, other: "PldaEvidence") -> float:
        return self._same_or_not.llr(other.likelihood)

    @cached_property
    def _same_or_not(self) -> SameOrNot:
        return SameOrNot(self.plda, self.likelihood)


class Scorer:
    def __init__(
        self, sites: Sites, errors: ErrorModel, extra: ExtraError, plda: Plda, thresholds: Thresholds
    ) -> None:
        self.sites, self.plda, self.thresholds = sites, plda, thresholds
        self._surface = SurfaceErrors(sites, errors, extra)
        size = len(plda.shared)
        self._anyone = Gaussian(np.eye(size), np.zeros(size))
        typical = Gaussian(np.linalg.inv(plda.typical_covariance) - np.eye(size), np.zeros(size))
        self._typical_enrollment = SameOrNot(plda, typical)
        self._columns = np.asfortranarray(np.column_stack([plda.loadings_mm, plda.mean_mm]), np.float32)

    def measure(self, embeddings: np.ndarray) -> PldaEvidence:
        """Of the frames or views (N, D) of one face."""
        pool, covariance = self._surface(embeddings)
        columns = self._columns.copy("F")
        columns[:, -1] = (pool.heights_mm - self.plda.mean_mm) * (pool.weights >= error_model.MIN_WEIGHT)
        lower = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        whitened = blas.strsm(1, lower, columns, lower=True, overwrite_b=True)
        gram = (whitened.T @ whitened).astype(float)
        gain = 1 / (1 + self.plda.shrinkage_per_mm2 * float(pool.noise_mm2))
        precision, shift = gain**2 * gram[:-1, :-1], gain * gram[-1, :-1]
        information = max(self._typical_enrollment.llr(Gaussian(precision, np.zeros_like(shift))), 0.0)
        projection = blas.strsm(gain, lower, whitened[:, :-1], lower=True, trans_a=True).T
        return PldaEvidence(self.plda, Gaussian(precision, shift), information, gain, projection)

    def measure_like(
        self, embedding: np.ndarray, keyframe: np.ndarray, evidence: PldaEvidence
    ) -> PldaEvidence | None:
        """Of a frame soon after a keyframe, whose covariance it borrows to save a factorization.

        None if it hides too much of what the keyframe showed.
        """
        heights_mm, weights = heights_and_weights(
            np.array([embedding, keyframe[: len(embedding)]]), self.sites
        )
        seen, key_seen = weights >= error_model.MIN_WEIGHT
        if self.sites.inner_share @ (key_seen & ~seen) > _MAX_LOST_SHARE:
            return None
        change = evidence.projection @ (np.subtract(*heights_mm) * (seen & key_seen))
        return replace(
            evidence, likelihood=replace(evidence.likelihood, shift=evidence.likelihood.shift + change)
        )

    def excess_nuisance(self, evidence: PldaEvidence) -> float:
        estimate, _ = (self._anyone * evidence.likelihood).moments()
        return max(float(self.plda.nuisance(estimate)) - self.plda.usual_nuisance, 0.0)
