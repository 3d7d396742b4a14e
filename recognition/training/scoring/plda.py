"""The PLDA: how people differ, and what two different people may share."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from recognition.scoring.error_model import detail_of, gaussian_kernel, likelihood
from recognition.scoring.plda import Plda
from recognition.scoring.scorer import SurfaceErrors
from recognition.training.deep.fits import ENROLLMENT
from recognition.training.scoring.readings import ReadPeople


@dataclass(frozen=True)
class PldaTraining:
    dimensions: int = 96
    shared_bias: float = 4.0
    """Two faces before one camera may share this many times the variance of what NetF leaves of a training
    camera's bias. Users' cameras are further from those than they are from each other."""
    shared_smooth_mm: float = 0.05
    """And smooth patterns of this size, for the ways in which no rendered camera errs."""
    smooth_widths_mm: tuple[float, ...] = (4.0, 8.5, 17.0)
    rare_change: float = 4.0
    """A rare change has this many times the variance that a usual enrollment leaves unknown."""
    typical_enrollments: int = 300


def fit_plda(
    read: ReadPeople,
    surface: SurfaceErrors,
    real_mean_mm: np.ndarray | None,
    settings: PldaTraining = PldaTraining(),
) -> Plda:
    sites, people, true_mm = surface.sites, read.people, read.true_mm.astype(float)
    groups = [true_mm[people.populations == number] for number in np.unique(people.populations)]
    between = np.mean([np.cov(group.T, bias=True) for group in groups], axis=0)
    means = np.array(
        [group.mean(axis=0) for group in groups] + ([] if real_mean_mm is None else [real_mean_mm])
    )
    mean_mm = means.mean(axis=0)
    # What sets a whole population apart tells none of its people from another.
    shared = (means - mean_mm).T @ (means - mean_mm)
    shared += settings.shared_smooth_mm**2 * sum(
        gaussian_kernel(sites, mm) for mm in settings.smooth_widths_mm
    )
    shared += settings.shared_bias * _camera_bias_mm2(read[~people.is_miscalibrated], surface)
    shared += _miscalibration_mm2(read[people.is_miscalibrated], surface)

    # The latent keeps the directions in which faces differ most beside a usual enrollment's error.
    precision = _usual_precision(read[:: len(read) // settings.typical_enrollments + 1], surface)
    within = np.linalg.inv(precision)
    ratios, axes = eigh(between + shared, within)
    count = min(settings.dimensions, len(sites) // 2)
    ratios, axes = ratios[-count:].clip(1e-9), axes[:, -count:]
    to_latent = axes / np.sqrt(ratios)
    shares, turn = np.linalg.eigh(to_latent.T @ shared @ to_latent)
    loadings_mm = within @ axes * np.sqrt(ratios) @ turn
    covariance = np.linalg.inv(np.eye(count) + loadings_mm.T @ precision @ loadings_mm)
    gain = precision @ loadings_mm @ covariance
    arrays = (
        mean_mm,
        loadings_mm,
        shares.clip(1e-3, 0.999),
        covariance,
        gain,
        settings.rare_change * covariance,
    )
    return Plda(*(array.astype(np.float32) for array in arrays))


def _usual_precision(read: ReadPeople, surface: SurfaceErrors) -> np.ndarray:
    """(P, P): what an enrollment tells of the true heights, on average."""
    identity = np.eye(len(surface.sites), dtype=np.float32)
    total, detail = 1e-3 * identity.astype(float), detail_of(identity, surface.sites)
    for person in range(len(read)):
        pool, factors_mm = surface(read.occasion(person, ENROLLMENT))
        shown = identity - np.tensordot(pool.lost_detail, detail, 1)
        total += likelihood(pool.precisions, factors_mm, shown)[0] / len(read)
    return (total + total.T) / 2


def _camera_bias_mm2(read: ReadPeople, surface: SurfaceErrors) -> np.ndarray:
    """(P, P): the second moment of the mean error of each venue's enrollments."""
    detail_mm, errors_mm = detail_of(read.true_mm.T, surface.sites), np.zeros_like(read.true_mm)
    for person, true_mm in enumerate(read.true_mm):
        pool = surface.errors.pool(surface.observations(read.occasion(person, ENROLLMENT)))
        shown_mm = true_mm - pool.lost_detail @ detail_mm[..., person]
        errors_mm[person] = (pool.heights_mm - shown_mm) * (pool.precisions > 0)
    venues = read.people.venues
    biases_mm = np.array([errors_mm[venues == venue].mean(axis=0) for venue in np.unique(venues)])
    return biases_mm.T @ biases_mm / len(biases_mm)


def _miscalibration_mm2(read: ReadPeople, surface: SurfaceErrors) -> np.ndarray | float:
    """(P, P): the second moment of what a wrong focal length and unit do to everyone alike."""
    if not len(read):
        return 0.0
    firsts = np.array([read.occasion(person, ENROLLMENT)[:1] for person in range(len(read))])
    seen = surface.observations(firsts)
    focal, unit = read.people.calibration_errors.T
    yaw, pitch = seen.conditions[:, 0, :2].T
    terms = np.array([focal, unit, focal**2, unit**2, focal * unit, focal * yaw, focal * pitch]).T
    effects_mm = terms @ np.linalg.lstsq(terms, surface.errors.pool(seen).heights_mm - read.true_mm)[0]
    return effects_mm.T @ effects_mm / len(read)
