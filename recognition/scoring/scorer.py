"""From the embeddings of one face to evidence about who it is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recognition.morphable.sites import Sites
from recognition.scoring.error_model import ErrorModel, Pool, detail_of, likelihood, rigid_modes_mm
from recognition.scoring.observations import Observations, observations
from recognition.scoring.plda import Gaussian, Plda, SameOrNot
from recognition.scoring.thresholds import Thresholds


@dataclass(frozen=True, eq=False)
class ExtraError:
    """Within-person error beyond the error model's, which knows rendered faces only."""

    constant_mm: np.ndarray
    """(P, K): factors, as in `ErrorModel.factors_mm`."""
    per_expression: np.ndarray
    """(P, L), for each millimetre of an expression's RMS motion."""
    per_motion: float = 0.0
    """Local error, for each millimetre that an expression has moved a site."""

    @classmethod
    def none(cls, sites: Sites) -> "ExtraError":
        return cls(*np.zeros((2, len(sites), 0), np.float32))


class SurfaceErrors:
    """The mean of some embeddings, and the factors of its error."""

    def __init__(self, sites: Sites, errors: ErrorModel, extra: ExtraError | None = None) -> None:
        self.sites, self.errors, self._extra = sites, errors, extra or ExtraError.none(sites)
        self._constant_mm = np.hstack([rigid_modes_mm(sites), self._extra.constant_mm])

    def observations(self, embeddings: np.ndarray) -> Observations:
        return observations(embeddings, *self.errors.patterns_mm.shape)

    def __call__(self, embeddings: np.ndarray) -> tuple[Pool, np.ndarray]:
        seen, extra = self.observations(embeddings), self._extra
        pool, motions_mm = self.errors.pool(seen), self.sites.motions_mm(seen.expression).mean(axis=0)
        pool = replace(pool, local_mm=np.hypot(pool.local_mm, extra.per_motion * motions_mm))
        expressive_mm = extra.per_expression * self.sites.inner_rms(motions_mm)
        return pool, np.hstack([self.errors.factors_mm(pool), self._constant_mm, expressive_mm])


@dataclass(frozen=True, eq=False)
class PldaEvidence:
    plda: Plda
    likelihood: Gaussian
    """Of the PLDA's latent."""
    information: float
    blur: float
    """From 0 to 1: the share of the finest detail that the camera lost."""
    projection: np.ndarray
    """(D, P): what a change of the heights does to the likelihood's shift."""

    @property
    def estimate(self) -> np.ndarray:
        """(D,): the latent's posterior mean."""
        return np.linalg.solve(
            self.likelihood.precision + np.eye(len(self.plda.shared)), self.likelihood.shift
        )

    @property
    def features(self) -> np.ndarray:
        """The estimate at unit length, less what two people may share."""
        own = self.estimate * (1 - self.plda.shared)
        return (own / max(np.linalg.norm(own), 1e-9)).astype(np.float32)

    @property
    def sharp_information(self) -> float:
        """What can be counted on. NetF is least sure of a camera that blurs."""
        return self.information * (1 - self.blur)

    def same_person_llr(self, other: "PldaEvidence") -> float:
        return self._same_or_not.llr(other.likelihood)

    def changed_by(self, change_mm: np.ndarray) -> "PldaEvidence":
        """Of a frame that errs as this one does, but whose heights (P,) differ so."""
        shift = self.likelihood.shift + self.projection @ change_mm
        return replace(self, likelihood=replace(self.likelihood, shift=shift))

    @cached_property
    def _same_or_not(self) -> SameOrNot:
        return SameOrNot(self.plda, self.likelihood)


class Scorer:
    def __init__(
        self, sites: Sites, errors: ErrorModel, extra: ExtraError, plda: Plda, thresholds: Thresholds
    ) -> None:
        self.sites, self.plda, self.thresholds = sites, plda, thresholds
        self.surface = SurfaceErrors(sites, errors, extra)
        size = len(plda.shared)
        typical = Gaussian(np.linalg.inv(plda.typical_covariance) - np.eye(size), np.zeros(size))
        self._typical_enrollment = SameOrNot(plda, typical)
        self._columns_mm = np.column_stack([plda.loadings_mm, plda.mean_mm]).astype(np.float32)
        self._detail_mm = detail_of(self._columns_mm, sites)

    def measure(self, embeddings: np.ndarray) -> PldaEvidence:
        """Of the frames or views (N, D) of one face."""
        pool, factors_mm = self.surface(embeddings)
        shown_mm = self._columns_mm - np.tensordot(pool.lost_detail, self._detail_mm, 1)
        precision, projection = likelihood(pool.precisions, factors_mm, shown_mm[:, :-1])
        precision = (precision + precision.T).astype(float) / 2
        shift = (projection @ (pool.heights_mm - shown_mm[:, -1])).astype(float)
        information = max(self._typical_enrollment.llr(Gaussian(precision, np.zeros_like(shift))), 0.0)
        blur = float(pool.lost_detail.sum().clip(0, 1))
        return PldaEvidence(self.plda, Gaussian(precision, shift), information, blur, projection)
