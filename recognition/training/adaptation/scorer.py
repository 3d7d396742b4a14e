"""Refits a scorer to how one camera errs on the user's people, from how each person's frames differ.

A few people on a few occasions show little of how faces differ or change over months, so the PLDA's
loadings and the slow kinds of error stay as they are, and the thresholds can fall only a little.
"""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from recognition.models.bundle import ModelBundle
from recognition.models.parts import Part
from recognition.morphable.sites import Sites
from recognition.scoring.error_model import FINE_KINDS, MIN_WEIGHT, ErrorModel
from recognition.scoring.files import load_error_model, load_plda, save_records
from recognition.scoring.matcher import PldaMatcher
from recognition.scoring.observations import Observations
from recognition.scoring.scorer import ExtraError, Scorer, SurfaceErrors
from recognition.scoring.thresholds import Thresholds
from recognition.training.recipe import Recipe
from recognition.training.scoring.real_faces import as_if_well_seen, corrected_heights_mm
from recognition.training.scoring.thresholds import ThresholdTraining

_VIEWS = 5
"""Of a usual enrollment."""


@dataclass(frozen=True)
class ScorerAdaptation:
    bias_prior_frames: float = 20.0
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
    errors = _with_bias(errors, sites, people)
    means_mm, deviations_mm = _means_and_deviations(errors, sites, people)
    frames = np.concatenate(people)
    rows = np.random.default_rng(recipe.seed).permutation(len(frames))[: ADAPTATION.sampled_frames]

    def with_patterns(errors: ErrorModel) -> ExtraError:
        model, well_seen = SurfaceErrors(sites, errors, extra), as_if_well_seen(frames[rows], sites)
        expected = np.mean([model(frame[None])[1] for frame in well_seen], axis=0, dtype=float)
        excess_mm2 = _excess_mm2(deviations_mm, expected, len(frames) - len(people))
        return replace(extra, constant_mm2=extra.constant_mm2 + excess_mm2)

    # With the strong patterns allowed for, the rest tells how much noise there really is.
    allowed = with_patterns(errors)

    def likelihood(errors: ErrorModel) -> float:
        return _log_likelihood(SurfaceErrors(sites, errors, allowed), frames[rows], deviations_mm[rows])

    for kind in range(FINE_KINDS):
        errors = max(
            (_scaled(errors, kind, factor) for factor in (1, *ADAPTATION.noise_factors)), key=likelihood
        )
    adapted = with_patterns(errors)

    trust = len(people) / (len(people) + ADAPTATION.mean_prior_people)
    plda = replace(plda, mean_mm=plda.mean_mm + trust * (means_mm.mean(axis=0) - plda.mean_mm))
    shift = _threshold_shift(Scorer(sites, errors, adapted, plda, thresholds), people)
    thresholds = Thresholds(*(offset + shift for offset in astuple(thresholds)))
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


def _means_and_deviations(
    errors: ErrorModel, sites: Sites, people: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """(people, P) and (frames, P). A deviation fades where little was seen."""
    means, deviations = [], []
    for embeddings in people:
        weights = Observations.of(embeddings, sites).weights
        heights_mm = corrected_heights_mm(errors, sites, embeddings)
        means.append(np.average(heights_mm, axis=0, weights=weights + 1e-4))
        unbiased = (len(embeddings) / (len(embeddings) - 1)) ** 0.5
        deviations.append((heights_mm - means[-1]) * np.clip(2 * weights, 0, 1) * unbiased)
    return np.array(means), np.concatenate(deviations)


def _with_bias(errors: ErrorModel, sites: Sites, people: Sequence[np.ndarray]) -> ErrorModel:
    """Ridge regression within people, so that no face is taken for the camera's bias."""
    groups = [Observations.of(embeddings, sites).conditions / errors.condition_sigma for embeddings in people]
    conditions = np.concatenate([group - group.mean(axis=0) for group in groups])
    gram = conditions.T @ conditions + ADAPTATION.bias_prior_frames * np.eye(conditions.shape[1])
    slopes_mm = np.linalg.solve(gram, conditions.T @ _means_and_deviations(errors, sites, people)[1])
    usual = np.concatenate(groups).mean(axis=0) - errors.condition_mean / errors.condition_sigma
    change_mm = np.vstack([slopes_mm, -usual @ slopes_mm])
    return replace(errors, bias_mm=(errors.bias_mm + change_mm).astype(np.float32))


def _log_likelihood(model: SurfaceErrors, frames: np.ndarray, deviations_mm: np.ndarray) -> float:
    total = 0.0
    for frame, deviation_mm in zip(frames, deviations_mm, strict=True):
        pool, covariance = model(frame[None])
        factor, error_mm = cho_factor(covariance), deviation_mm * (pool.weights >= MIN_WEIGHT)
        total -= error_mm @ cho_solve(factor, error_mm) / 2 + np.log(factor[0].diagonal()).sum()
    return total


def _scaled(errors: ErrorModel, kind: int, factor: float) -> ErrorModel:
    weights = errors.linear_weights.copy()
    weights[-1, kind] += np.log(factor)
    return replace(errors, linear_weights=weights)


def _excess_mm2(deviations_mm: np.ndarray, expected_mm2: np.ndarray, freedom: int) -> np.ndarray:
    """(P, P): the patterns that vary more than expected, beyond what chance gives so small a sample.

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
    return (patterns_mm * excess * alignment @ patterns_mm.T).astype(np.float32)
