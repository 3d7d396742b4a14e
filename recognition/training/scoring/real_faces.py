"""How real faces differ from rendered ones, pooled over a few people."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from recognition.morphable.sites import Sites
from recognition.scoring.error_model import ErrorModel
from recognition.scoring.observations import Observations
from recognition.scoring.scorer import ExtraError, SurfaceErrors

# A frame whose inner face has moved further than this counts as expressive.
EXPRESSIVE_MM = 1.5
# A direction is taken to err more on real faces only beyond this ratio, which chance alone seldom gives.
MIN_EXCESS_RATIO = 1.5
# So many frames are enough for a mean covariance.
SAMPLED_FRAMES = 60


@dataclass(frozen=True, eq=False)
class RealFaces:
    mean_mm: np.ndarray
    """(P,)"""
    extra: ExtraError


def real_faces(people: Sequence[np.ndarray], sites: Sites, errors: ErrorModel) -> RealFaces:
    """From each person's embeddings (frames, D). They are too few to show how people differ."""
    rendered, frames = SurfaceErrors(sites, errors), np.concatenate(people)
    deviations, means = [], []
    for embeddings in people:
        seen = Observations.of(embeddings, sites)
        heights_mm = corrected_heights_mm(errors, sites, embeddings)
        neutrality = (seen.weights + 1e-4) / (1 + seen.expression_mm[:, None] ** 2) ** 2
        means.append(np.average(heights_mm, axis=0, weights=neutrality))
        deviations.append((heights_mm - means[-1]) * np.clip(2 * seen.weights, 0, 1))
    deviations_mm, expression_mm = np.concatenate(deviations), Observations.of(frames, sites).expression_mm
    well_seen = as_if_well_seen(frames, sites)

    def excess(rows: np.ndarray, allowed_mm2: np.ndarray | float) -> np.ndarray:
        if len(rows) < 2:
            return np.zeros((len(sites), len(sites)), np.float32)
        expected = allowed_mm2 + np.mean([rendered(well_seen[[row]])[1] for row in _sample(rows)], axis=0)
        ratios, axes = eigh(deviations_mm[rows].T @ deviations_mm[rows] / len(rows), expected.astype(float))
        patterns = expected @ axes
        return (patterns * np.where(ratios > MIN_EXCESS_RATIO, ratios - 1, 0) @ patterns.T).astype(np.float32)

    calm = np.flatnonzero(expression_mm <= EXPRESSIVE_MM)
    expressive = np.flatnonzero(expression_mm > EXPRESSIVE_MM)
    constant_mm2 = excess(calm, 0.0)
    mean_square_mm2 = np.mean(expression_mm[expressive] ** 2) if len(expressive) else 1.0
    extra = ExtraError(constant_mm2, excess(expressive, constant_mm2) / mean_square_mm2)
    return RealFaces(np.mean(means, axis=0), extra)


def corrected_heights_mm(errors: ErrorModel, sites: Sites, embeddings: np.ndarray) -> np.ndarray:
    """(frames, P): each frame's heights, less the bias of its conditions."""
    return np.array([errors.pool(Observations.of(row[None], sites)).heights_mm for row in embeddings])


def as_if_well_seen(embeddings: np.ndarray, sites: Sites) -> np.ndarray:
    """Deviations fade where little was seen, so the covariances that they are held against must not grow."""
    weights, raised = np.s_[:, len(sites) : 2 * len(sites)], embeddings.copy()
    raised[weights] = embeddings[weights].clip(0.5)
    return raised


def _sample(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:SAMPLED_FRAMES]
