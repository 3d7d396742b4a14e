"""Refits a scorer to how one camera errs on the user's people, from how each person's frames differ.

A few people on a few occasions show little of how faces differ or change over months, so the PLDA's
loadings and the slow kinds of error stay as they are, and the thresholds can fall only a little.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.scoring.error_model import ErrorModel
from recognition.scoring.files import load_error_model, load_plda, save_records
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.scorer import ExtraError, Scorer, SurfaceErrors
from recognition.training.recipe import Recipe
from recognition.training.scoring.real_faces import MAX_PATTERNS, Deviations, expected_mm2
from recognition.training.scoring.thresholds import ThresholdTraining

_VIEWS = 5
"""Of a usual enrollment."""


@dataclass(frozen=True)
class ScorerAdaptation:
    bias_prior_frames: float = 5.0
    """The ridge on the change of bias with pose, distance and the other conditions."""
    mean_prior_people: float = 5.0
    noise_factors: tuple[float, ...] = (0.35, 0.5, 0.7, 1.4, 2.0)
    """Tried on each of the camera's kinds of noise."""
    sampled_frames: int = 40
    """Enough for a mean covariance or a single number."""
    max_lowering: float = 2.0
    """In nats. The user's frames may lack the covers and look-alikes that the thresholds were set for."""
    threshold_prior_people: float = 20.0
    stranger_probes: int = 400


ADAPTATION = ScorerAdaptation()


def adapt_scorer(recipe: Recipe, base: ModelBundle, people: Sequence[np.ndarray]) -> None:
    """Refits the scorer of `base` to each person's embeddings (frames, D), for the recipe's bundle."""
    (sites, errors), (extra, plda, thresholds) = load_error_model(base), load_plda(base)
    errors = _with_bias(SurfaceErrors(sites, errors), people)
    frames, seen = np.concatenate(people), Deviations.of(people, SurfaceErrors(sites, errors))
    rows = np.random.default_rng(recipe.seed).permutation(len(frames))[: ADAPTATION.sampled_frames]

    def with_patterns(errors: ErrorModel) -> ExtraError:
        expected = expected_mm2(frames, SurfaceErrors(sites, errors, extra))
        excess_mm = _excess_mm(seen.deviations_mm, expected, len(frames) - len(people))[:, -MAX_PATTERNS:]
        return replace(extra, constant_mm=np.hstack([extra.constant_mm, excess_mm]))

    # With the strong patterns allowed for, the rest tells how much noise there really is.
    allowed = with_patterns(errors)

    def fit(errors: ErrorModel) -> float:
        return _log_likelihood(SurfaceErrors(sites, errors, allowed), frames[rows], seen.deviations_mm[rows])

    for kind in np.eye(len(errors.log_noise_factors), dtype=np.float32):
        changes = (kind * math.log(factor) for factor in (1, *ADAPTATION.noise_factors))
        errors = max(
            [replace(errors, log_noise_factors=errors.log_noise_factors + one) for one in changes], key=fit
        )
    adapted = with_patterns(errors)

    trust = len(people) / (len(people) + ADAPTATION.mean_prior_people)
    plda = replace(plda, mean_mm=plda.mean_mm + trust * (seen.means_mm.mean(axis=0) - plda.mean_mm))
    shift = _threshold_shift(Scorer(sites, errors, adapted, plda, thresholds), people)
    thresholds = replace(
        thresholds, still_offset=thresholds.still_offset + shift, visit_offset=thresholds.visit_offset + shift
    )
    with recipe.writing(Part.ERROR_MODEL, adapted_to=len(people), settings=vars(ADAPTATION)) as file:
        save_records(file, sites, errors)
    with recipe.writing(Part.PLDA, adapted_to=len(people)) as file:
        save_records(file, adapted, plda, thresholds)


def _threshold_shift(scorer: Scorer, people: Sequence[np.ndarray]) -> float:
    """From each person as a stranger to the rest. A rise counts in full, and a fall by how many they are."""
    reading, overshoots = ThresholdTraining(), []
    people = people[: reading.gallery_size]
    for row, own in enumerate(people):
        matcher = PldaMatcher(scorer, [other[:_VIEWS] for other in (*people[:row], *people[row + 1 :])])
        threshold = matcher.threshold(reading.tail / reading.aim, attempts=1)
        probes = own[:: math.ceil(len(own) * len(people) / ADAPTATION.stranger_probes)]
        overshoots += [
            matcher.scores(scorer.measure(probe[None]), top=1).max() - threshold for probe in probes
        ]
    shift = float(np.quantile(overshoots, 1 - reading.tail))
    trust = len(people) / (len(people) + ADAPTATION.threshold_prior_people)
    return max(shift, trust * shift, -ADAPTATION.max_lowering)


def _with_bias(surface: SurfaceErrors, people: Sequence[np.ndarray]) -> ErrorModel:
    """Ridge regression within people, so that no face is taken for the camera's bias."""
    groups = [surface.observations(embeddings).conditions for embeddings in people]
    conditions = np.concatenate([group - group.mean(axis=0) for group in groups])
    gram = conditions.T @ conditions + ADAPTATION.bias_prior_frames * np.eye(conditions.shape[1])
    slopes_mm = np.linalg.solve(gram, conditions.T @ Deviations.of(people, surface).deviations_mm)
    change_mm = np.vstack([slopes_mm, -np.concatenate(groups).mean(axis=0) @ slopes_mm])
    return replace(surface.errors, bias_mm=(surface.errors.bias_mm + change_mm).astype(np.float32))


def _log_likelihood(surface: SurfaceErrors, frames: np.ndarray, deviations_mm: np.ndarray) -> float:
    total = 0.0
    for frame, deviation_mm in zip(frames, deviations_mm, strict=True):
        pool, factors_mm = surface(frame[None])
        seen = pool.precisions > 0
        factor = cho_factor(factors_mm[seen] @ factors_mm[seen].T + np.diag(pool.precisions[seen] ** -2.0))
        total -= (
            deviation_mm[seen] @ cho_solve(factor, deviation_mm[seen]) / 2
            + np.log(factor[0].diagonal()).sum()
        )
    return total


def _excess_mm(deviations_mm: np.ndarray, expected_mm2: np.ndarray, freedom: int) -> np.ndarray:
    """(P, K): the patterns that vary more than expected, beyond what chance gives so small a sample.

    This is the spiked covariance model. Sample ratios below the Marchenko-Pastur edge mean nothing, and those
    above it are shrunk for their own bias and for the error in their directions.
    """
    ratios, axes = eigh(deviations_mm.T @ deviations_mm / len(deviations_mm), expected_mm2)
    aspect = len(ratios) / freedom
    strong = ratios > (1 + aspect**0.5) ** 2
    middle = (ratios[strong] + 1 - aspect) / 2
    excess = middle + np.sqrt(middle**2 - ratios[strong]) - 1
    alignment = (1 - aspect / excess**2) / (1 + aspect / excess)
    patterns_mm = expected_mm2 @ axes[:, strong]
    return (patterns_mm * np.sqrt(excess * alignment)).astype(np.float32)
