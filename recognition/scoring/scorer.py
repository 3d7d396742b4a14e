"""From the embeddings of one face to evidence about who it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import blas, cholesky

from recognition.morphable.sites import Sites
from recognition.recognizer import MAX_FACES
from recognition.scoring import error_model
from recognition.scoring.error_model import MOTION_LENGTHS, MOTION_UNIT_MM, WHITE_KINDS, ErrorModel
from recognition.scoring.observations import Observations
from recognition.scoring.plda import Gaussian, Plda, predictive
from recognition.scoring.thresholds import Thresholds

# The newest frame and the pool of each of several faces, over two frames.
_CACHED_POOLS = 24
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
class Evidence:
    likelihood: Gaussian
    """Of the PLDA's latent."""
    information: float
    """In nats: the score that these frames are expected to get against their own person's enrollment."""
    gain: float
    """The share of the person's own shape that so noisy a fit shows."""

    def doubt_score(self, sigmas: float = 3.5) -> float:
        """The right person all but never scores lower. A Gaussian log-likelihood ratio's variance is twice
        its mean."""
        return self.information - sigmas * math.sqrt(2 * self.information)


class Scorer:
    def __init__(
        self, sites: Sites, errors: ErrorModel, extra: ExtraError, plda: Plda, thresholds: Thresholds
    ) -> None:
        self.sites, self.plda, self.thresholds = sites, plda, thresholds
        self._surface = SurfaceErrors(sites, errors, extra)
        size = len(plda.shared)
        self._anyone = Gaussian(np.eye(size), np.zeros(size))
        typical = Gaussian(np.linalg.inv(plda.typical_covariance) - np.eye(size), np.zeros(size))
        self._own_or_not, self._log_integrals = self._predictive(typical)
        self._expecting = lru_cache(_CACHED_POOLS)(lambda evidence: self._predictive(evidence.likelihood))
        self._factored = lru_cache(MAX_FACES)(self._from_bytes)
        self._cached = lru_cache(_CACHED_POOLS)(lambda raw, count: self._factored(raw, count)[0])
        self._changes = lru_cache(2 * MAX_FACES)(self._change_model)
        self._columns = np.asfortranarray(np.column_stack([plda.loadings_mm, plda.mean_mm]), np.float32)

    def evidence(self, embeddings: Sequence[np.ndarray]) -> Evidence:
        """As `measure`. Tracking asks about the same frames several times, so the last few are kept."""
        return self._cached(b"".join(row.tobytes() for row in embeddings), len(embeddings))

    def measure(self, embeddings: np.ndarray) -> Evidence:
        """Of the frames or views (N, D) of one face."""
        return self._measure(embeddings)[0]

    def continuity(self, embedding: np.ndarray, keyframe: np.ndarray) -> float:
        """The log-likelihood ratio that a frame shows the face of a keyframe just before it.

        It takes the keyframe's covariance for both, and so costs a small part of what `evidence` does.
        """
        sites = len(self.sites)
        (heights_mm, weights), (key_mm, key_weights) = (
            one[: 2 * sites].reshape(2, -1) for one in (embedding, keyframe)
        )
        seen, key_seen = weights >= error_model.MIN_WEIGHT, key_weights >= error_model.MIN_WEIGHT
        if self.sites.inner_share @ (key_seen & ~seen) > _MAX_LOST_SHARE:
            return -math.inf
        projection, unchanged_score = self._changes(keyframe.tobytes())
        change = projection @ ((heights_mm - key_mm) * (seen & key_seen))
        return unchanged_score - float(change @ change)

    def sameness(self, one: Evidence, other: Evidence) -> float:
        """The log-likelihood ratio that two pieces of evidence are of one face."""
        densities, log_integrals = self._expecting(other)
        same, different = (densities * one.likelihood).log_integral() - log_integrals
        return float(same - different)

    def excess_nuisance(self, evidence: Evidence) -> float:
        estimate, _ = (self._anyone * evidence.likelihood).moments()
        return max(float(self.plda.nuisance(estimate)) - self.plda.usual_nuisance, 0.0)

    def _predictive(self, enrolled: Gaussian) -> tuple[Gaussian, np.ndarray]:
        """For the same person and for a stranger, in the trained population; and their log-integrals."""
        shared = self.plda.shared
        both = predictive(np.zeros(len(shared)), np.diag(1 - shared), shared, enrolled, np.array([1.0, 0.0]))
        return both, both.log_integral()

    def _measure(self, embeddings: np.ndarray) -> tuple[Evidence, np.ndarray, np.ndarray]:
        """With the Cholesky factor of the heights' covariance, and the loadings as that whitens them."""
        pool, covariance = self._surface(embeddings)
        columns = self._columns.copy("F")
        columns[:, -1] = (pool.heights_mm - self.plda.mean_mm) * (pool.weights >= error_model.MIN_WEIGHT)
        lower = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        whitened = blas.strsm(1, lower, columns, lower=True, overwrite_b=True)
        gram = (whitened.T @ whitened).astype(float)
        gain = 1 / (1 + self.plda.shrinkage_per_mm2 * float(pool.noise_mm2))
        precision, shift = gain**2 * gram[:-1, :-1], gain * gram[-1, :-1]
        spread = (self._own_or_not * Gaussian(precision, np.zeros_like(shift))).log_integral()
        own, other = spread - self._log_integrals
        return (
            Evidence(Gaussian(precision, shift), max(float(own - other), 0.0), gain),
            lower,
            whitened[:, :-1],
        )

    def _change_model(self, keyframe: bytes) -> tuple[np.ndarray, float]:
        """The matrix (D, P) whose product with a change of heights, squared, is taken off this best score."""
        evidence, lower, whitened = self._factored(keyframe, 1)
        own = np.sqrt(1 - self.plda.shared)
        spread = np.linalg.cholesky(np.eye(len(own)) + own[:, None] * evidence.likelihood.precision * own)
        latent = blas.strsm(evidence.gain / 2, spread, whitened * own, side=1, lower=True, trans_a=True)
        return blas.strsm(1, lower, latent, lower=True, trans_a=True).T, float(
            np.log(spread.diagonal()).sum()
        )

    def _from_bytes(self, raw: bytes, count: int) -> tuple[Evidence, np.ndarray, np.ndarray]:
        return self._measure(np.frombuffer(raw, np.float32).reshape(count, -1))
