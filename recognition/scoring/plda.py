"""Probabilistic linear discriminant analysis (PLDA) with an uncertainty for each observation.

The heights at the sites are `mean + loadings @ z + error`, where the latent z (D,) is standard normal over
everyone. Part of z is nuisance that two different people may well share, such as a wrong focal length.
Gaussians are kept in information form, in which evidence adds.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Plda:
    mean_mm: np.ndarray
    """(P,)"""
    loadings_mm: np.ndarray
    """(P, D)"""
    shared: np.ndarray
    """(D,): the share of each latent's variance that is common to the probe and whoever is enrolled."""
    typical_covariance: np.ndarray
    """(D, D): what a usual enrollment leaves unknown of z."""
    typical_gain: np.ndarray
    """(P, D): from such an enrollment's heights, less the mean, to its estimate of z."""
    change_covariance: np.ndarray
    """(D, D): how z moves between enrollment and probe on the rare occasion that a face has changed much."""


@dataclass(frozen=True, eq=False)
class Gaussian:
    """exp(-z' precision z / 2 + shift' z), or a stack of them. As a likelihood it may be singular."""

    precision: np.ndarray
    """(..., D, D)"""
    shift: np.ndarray
    """(..., D)"""

    @classmethod
    def from_moments(cls, mean: np.ndarray, covariance: np.ndarray) -> "Gaussian":
        precision = np.linalg.inv(covariance)
        return cls(precision, (precision @ mean[..., None])[..., 0])

    def __mul__(self, other: "Gaussian") -> "Gaussian":
        return Gaussian(self.precision + other.precision, self.shift + other.shift)

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        covariance = np.linalg.inv(self.precision)
        return (covariance @ self.shift[..., None])[..., 0], covariance

    def log_integral(self) -> np.ndarray:
        """(...), but for a constant that depends on D alone."""
        # Bordered with the shift, one batched factorization also does the triangular solves.
        size = self.shift.shape[-1]
        bordered = np.empty((*self.precision.shape[:-2], size + 1, size + 1))
        bordered[..., :size, :size], bordered[..., size, :size] = self.precision, self.shift
        bordered[..., size, size] = 1e12
        lower = np.linalg.cholesky(bordered)
        log_root = np.log(np.diagonal(lower, axis1=-2, axis2=-1)[..., :size]).sum(-1)
        return np.square(lower[..., size, :size]).sum(-1) / 2 - log_root


def predictive(
    mean: np.ndarray,
    between: np.ndarray,
    shared: np.ndarray,
    enrolled: Gaussian,
    kinships: np.ndarray,
    changes: np.ndarray | float = 0.0,
) -> Gaussian:
    """The density of a probe's z, given an enrolled person's evidence, for each of `kinships` (H,).

    A kinship is the correlation of the two faces: 1 for the same person and 0 for a stranger. People vary
    about `mean` (D,) with the covariance `between` (D, D), and share a nuisance of variance `shared` (D,).
    `changes` (H, D, D) are added to the covariances.
    """
    total = between + np.diag(shared)
    prior = Gaussian.from_moments(mean, total)
    estimate, covariance = (prior * enrolled).moments()
    gains = (kinships[:, None, None] * between + np.diag(shared)) @ prior.precision
    return Gaussian.from_moments(
        mean + gains @ (estimate - mean), total - gains @ (total - covariance) @ gains.mT + changes
    )


class SameOrNot:
    """Whether a probe is of the person of some evidence, or of a stranger from the trained population."""

    def __init__(self, plda: Plda, enrolled: Gaussian) -> None:
        mean, between = np.zeros(len(plda.shared)), np.diag(1 - plda.shared)
        self._densities = predictive(mean, between, plda.shared, enrolled, np.array([1.0, 0.0]))
        self._log_integrals = self._densities.log_integral()

    def llr(self, probe: Gaussian) -> float:
        same, different = (self._densities * probe).log_integral() - self._log_integrals
        return float(same - different)
