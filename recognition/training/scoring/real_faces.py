"""How real faces differ from rendered ones, pooled over a few people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from recognition.scoring.scorer import ExtraError, SurfaceErrors

# A frame whose inner face has moved further than this counts as expressive.
EXPRESSIVE_MM = 3.0
# A direction is taken to err more on real faces only beyond this ratio, which chance alone seldom gives.
MIN_EXCESS_RATIO = 1.5
MAX_PATTERNS = 40
"""Each costs time in every frame."""
# So many frames are enough for a mean covariance.
SAMPLED_FRAMES = 60


@dataclass(frozen=True, eq=False)
class RealFaces:
    mean_mm: np.ndarray
    """(P,)"""
    extra: ExtraError


@dataclass(frozen=True, eq=False)
class Deviations:
    """Of each frame from its person's mean."""

    means_mm: np.ndarray
    """(people, P)"""
    deviations_mm: np.ndarray
    """(frames, P), which are 0 where nothing was seen."""
    expression_mm: np.ndarray
    """(frames,): the RMS motion of the inner face."""

    @classmethod
    def of(cls, people: Sequence[np.ndarray], surface: SurfaceErrors) -> "Deviations":
        """From each person's embeddings (frames, D). Neutral frames count most in a mean."""
        means, deviations, motions = [], [], []
        for embeddings in people:
            seen = surface.observations(embeddings)
            heights_mm = surface.errors.pool(surface.observations(embeddings[:, None])).heights_mm
            motions.append(surface.sites.inner_rms(surface.sites.motions_mm(seen.expression)))
            neutrality = ((seen.precisions > 0) + 1e-4) / (1 + (motions[-1][:, None] / EXPRESSIVE_MM) ** 4)
            means.append(np.average(heights_mm, axis=0, weights=neutrality))
            unbiased = (len(embeddings) / (len(embeddings) - 1)) ** 0.5
            deviations.append((heights_mm - means[-1]) * (seen.precisions > 0) * unbiased)
        return cls(np.array(means), np.concatenate(deviations), np.concatenate(motions))


def real_faces(people: Sequence[np.ndarray], rendered: SurfaceErrors) -> RealFaces:
    """From each person's embeddings (frames, D). They are too few to show how people differ."""
    frames, seen = np.concatenate(people), Deviations.of(people, rendered)

    def excess(chosen: np.ndarray, allowed_mm: np.ndarray) -> np.ndarray:
        if chosen.sum() < 2:
            return allowed_mm[:, :0]
        expected = allowed_mm @ allowed_mm.T + expected_mm2(frames[chosen], rendered)
        ratios, axes = eigh(
            seen.deviations_mm[chosen].T @ seen.deviations_mm[chosen] / chosen.sum(), expected
        )
        strong = np.flatnonzero(ratios > MIN_EXCESS_RATIO)[-MAX_PATTERNS:]
        return (expected @ axes[:, strong] * np.sqrt(ratios[strong] - 1)).astype(np.float32)

    expressive, extra = seen.expression_mm > EXPRESSIVE_MM, ExtraError.none(rendered.sites)
    extra = replace(extra, constant_mm=excess(~expressive, extra.constant_mm))
    usual_mm = float(np.sqrt(np.mean(seen.expression_mm[expressive] ** 2))) if expressive.any() else 1.0
    extra = replace(extra, per_expression=excess(expressive, extra.constant_mm) / usual_mm)
    return RealFaces(seen.means_mm.mean(axis=0), extra)


def expected_mm2(frames: np.ndarray, surface: SurfaceErrors) -> np.ndarray:
    """(P, P): the mean covariance of single frames, with a usual noise at the sites that were not seen."""
    covariances = []
    for frame in np.random.default_rng(0).permutation(frames)[:SAMPLED_FRAMES]:
        pool, factors_mm = surface(frame[None])
        factors_mm = factors_mm * (pool.precisions > 0)[:, None]
        usual = np.median(pool.precisions[pool.precisions > 0])
        covariances.append(
            factors_mm @ factors_mm.T + np.diag(np.where(pool.precisions, pool.precisions, usual) ** -2)
        )
    return np.mean(covariances, axis=0, dtype=float)
