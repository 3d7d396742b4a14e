"""The PLDA: how people differ, and what two different people may share."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, solve
from scipy.optimize import minimize_scalar

from recognition.scoring.error_model import MIN_WEIGHT, ErrorModel, smooth_kernels
from recognition.scoring.observations import Observations
from recognition.scoring.plda import Plda
from recognition.scoring.scorer import ExtraError, SurfaceErrors
from recognition.training.deep.fits import ENROLLMENT, MISCALIBRATED, STILLS, FittedPeople
from recognition.training.scoring.error_model import reference_heights_mm
from recognition.training.scoring.real_faces import RealFaces


@dataclass(frozen=True)
class PldaTraining:
    dimensions: int = 96
    shared_identity: float = 0.05
    """Any two people before one camera are allowed this share of how people differ in common."""
    shared_smooth_mm: float = 0.15
    """And smooth patterns of this size, for the ways in which no rendered population differs."""
    rare_change: float = 1.5
    """A rare change has this many times the variance that a usual occasion lacks."""
    shrinkage_people: int = 200
    typical_enrollments: int = 100
    usual_share: float = 0.99
    """Of well-calibrated faces, whose nuisance counts as usual."""


def fit_plda(
    people: FittedPeople, errors: ErrorModel, real: RealFaces | None, settings: PldaTraining = PldaTraining()
) -> tuple[Plda, ExtraError]:
    sites, true_mm = people.sites, reference_heights_mm(people)[0].astype(float)
    groups = [true_mm[people.populations == number] for number in np.unique(people.populations)]
    between = np.mean([np.cov(group.T, bias=True) for group in groups], axis=0)
    means = np.array([group.mean(axis=0) for group in groups] + ([real.mean_mm] if real else []))
    mean_mm = means.mean(axis=0)
    # What sets a whole population apart tells none of its people from another.
    shared = (means - mean_mm).T @ (means - mean_mm) + settings.shared_identity * between
    shared += settings.shared_smooth_mm**2 * smooth_kernels(sites)[:-1].sum(axis=0)
    shared += _miscalibration_mm2(people, errors, true_mm)

    nothing = np.zeros_like(between, np.float32)
    extra = real.extra if real else ExtraError(nothing, nothing)
    surface = SurfaceErrors(sites, errors, extra)
    enrollments = [
        people.occasion(row, ENROLLMENT) for row in range(min(settings.typical_enrollments, len(people)))
    ]
    precision = np.mean([np.linalg.inv(surface(views)[1].astype(float)) for views in enrollments], axis=0)
    within = np.linalg.inv(precision)

    # The latent keeps the directions in which faces differ most beside a usual enrollment's error.
    ratios, axes = eigh(between + shared, within)
    ratios, count = ratios.clip(1e-9), min(settings.dimensions, len(sites) // 2)
    rest_mm, loadings_mm = np.split(within @ axes * np.sqrt(ratios), [-count], axis=1)
    to_latent = (axes / np.sqrt(ratios))[:, -count:]
    shares, turn = np.linalg.eigh(to_latent.T @ shared @ to_latent)
    loadings_mm = loadings_mm @ turn
    covariance = np.linalg.inv(np.eye(count) + loadings_mm.T @ precision @ loadings_mm)
    gain = precision @ loadings_mm @ covariance
    change = settings.rare_change * _change_covariance(surface, enrollments, loadings_mm, precision)
    extra = replace(extra, constant_mm2=(extra.constant_mm2 + rest_mm @ rest_mm.T).astype(np.float32))
    mean_mm, loadings_mm, shares, covariance, gain, change = (
        array.astype(np.float32)
        for array in (mean_mm, loadings_mm, shares.clip(1e-3, 0.999), covariance, gain, change)
    )
    plda = Plda(mean_mm, loadings_mm, shares, covariance, gain, change, usual_nuisance=0.0)
    usual = np.quantile(plda.nuisance((true_mm - mean_mm) @ plda.typical_gain), settings.usual_share)
    few = slice(settings.shrinkage_people)
    shrinkage = _shrinkage_per_mm2(people[few], SurfaceErrors(sites, errors, extra), plda, true_mm[few])
    return replace(plda, usual_nuisance=float(usual), shrinkage_per_mm2=shrinkage), extra


def _shrinkage_per_mm2(
    people: FittedPeople, surface: SurfaceErrors, plda: Plda, true_mm: np.ndarray
) -> float:
    """By weighted least squares, from how much of each person's true face their stills show."""
    truths_mm, rows = (true_mm - plda.mean_mm) @ plda.typical_gain @ plda.loadings_mm.T, []
    for person, truth_mm in enumerate(truths_mm):
        for embeddings in filter(len, (people.occasion(person, frames) for frames in STILLS)):
            pool, covariance = surface(embeddings)
            seen = pool.weights >= MIN_WEIGHT
            pull = solve(covariance.astype(float), truth_mm * seen, assume_a="pos", check_finite=False) * seen
            rows.append((pool.noise_mm2, pull @ (pool.heights_mm - plda.mean_mm), pull @ truth_mm))
    noise_mm2, shown, whole = np.reshape(rows, (-1, 3)).T

    def misfit(shrinkage: float) -> float:
        gain = 1 / (1 + shrinkage * noise_mm2)
        return float(gain**2 @ whole - 2 * gain @ shown)

    return float(minimize_scalar(misfit, bounds=(0, 0.2)).x)


def _change_covariance(
    surface: SurfaceErrors, enrollments: list[np.ndarray], loadings_mm: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """(D, D): the latent's share of the changes beyond the usual, in an enrollment and in a still."""
    beyond_mm2 = sum(
        (surface(frames, change=1)[1] - surface(frames)[1]).astype(float)
        for views in enrollments
        for frames in (views, views[:1])
    ) / len(enrollments)
    # A slight ridge, for the latents that an enrollment hardly measures.
    pull = loadings_mm.T @ precision
    to_latent = np.linalg.solve(pull @ loadings_mm + 0.05 * np.eye(len(pull)), pull)
    return to_latent @ beyond_mm2 @ to_latent.T


def _miscalibration_mm2(people: FittedPeople, errors: ErrorModel, true_mm: np.ndarray) -> np.ndarray:
    """(P, P): the second moment of what a wrong focal length and unit do to everyone alike."""
    rows = np.flatnonzero(people.usable[:, MISCALIBRATED]).tolist()
    frames = [Observations.of(people.occasion(row, MISCALIBRATED), people.sites) for row in rows]
    if not frames:
        return np.zeros((len(people.sites),) * 2)
    changes_mm = np.array([errors.pool(seen).heights_mm for seen in frames]) - true_mm[rows]
    focal, unit = people.calibration_errors[rows].T
    yaw, pitch = np.radians([seen.angles_deg[0] for seen in frames]).T
    terms = np.array([focal, unit, focal**2, unit**2, focal * unit, focal**3, focal * yaw, focal * pitch]).T
    effects_mm = terms @ np.linalg.lstsq(terms, changes_mm)[0]
    return effects_mm.T @ effects_mm / len(rows)
