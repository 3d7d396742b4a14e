"""Fits the compensation of patches: to rendered people, and to the pooled variation of real ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from recognition.classical.features.compensation import Compensation, Variation, nearness, unit
from recognition.classical.features.patch import embedding_of

# The cohort starts with bare faces. So many show how near their neighbours usually are.
_USUAL_FACES = 100


@dataclass(frozen=True)
class CompensationTraining:
    components: int = 140
    face_depth_mm: float = 70.0
    """Where the reference lies further behind its nose tip, a camera sees hair, ears or the neck."""
    real_share: float = 0.6
    """Of the within-person covariance. Real expressions move flesh that no blend shape does."""
    floor_mm2: float = 4.0
    """Added to it in every direction, for what neither kind of people showed."""
    typical_floor_mm2: float = 1.0
    """The same for the distance from a usual face, which should notice more."""
    power: float = 1.5
    """A direction counts by its share of between-person variance, raised to this."""


COMPENSATION = CompensationTraining()


def fit_variation(people: Sequence[np.ndarray], changed: np.ndarray, reference_mm: np.ndarray) -> Variation:
    """From each person's embeddings (frames, D), and covered or miscalibrated faces (faces, D).

    Of a person who was found in every frame, the first half is from one camera and the rest from another.
    """
    on_face = embedding_of(reference_mm) > -COMPENSATION.face_depth_mm
    mean_mm, within, between = _moments(people)
    components = np.zeros((len(mean_mm), COMPENSATION.components))
    total = within + between + np.cov(changed.T)
    components[on_face] = eigh(total[np.ix_(on_face, on_face)])[1][:, -COMPENSATION.components :]
    cohort = np.concatenate([[own[1] for own in people], changed])
    # Rounded, the cohort takes half the room in its file.
    cohort_mm = ((cohort - mean_mm) @ components).astype(np.float16)
    within, between = (components.T @ each @ components for each in (within, between))
    # Blur lowers the nose tip against the rest of the face.
    flattening = components[on_face].mean(axis=0) - components[mean_mm.argmax()]
    weights = _blur_weights([own @ components for own in people], within + between, flattening)
    arrays = mean_mm, components, within, between, cohort_mm, weights
    return Variation(*(array.astype(np.float32) for array in arrays))


def _blur_weights(people: Sequence[np.ndarray], total_mm2: np.ndarray, flattening: np.ndarray) -> np.ndarray:
    """Cameras differ most in how they blur. Generalized least squares tells that from a person's shape."""
    frames = max(map(len, people))
    cameras = np.array([np.split(own, 2) for own in people if len(own) == frames]).mean(axis=2)
    variances, axes = eigh(np.cov((cameras[:, 0] - cameras[:, 1]).T) / 2)
    blur_mm = axes[:, -1] * np.sqrt(variances[-1]) * np.sign(axes[:, -1] @ flattening)
    weights = np.linalg.solve(total_mm2 + COMPENSATION.floor_mm2 * np.eye(len(total_mm2)), blur_mm)
    return weights / (weights @ blur_mm)


def fit_compensation(variation: Variation, real_people: Sequence[np.ndarray]) -> Compensation:
    """Real people are too few to show how people differ, and there may be none."""
    within = variation.within_mm2.astype(float)
    if real_people:
        mean_mm, real, _ = _moments([variation.coefficients_mm(own) for own in real_people])
        # What all real faces have and rendered ones lack would make real strangers alike.
        within += COMPENSATION.real_share * (real - within) + np.outer(mean_mm, mean_mm)
    ratios, axes = eigh(variation.between_mm2, within + COMPENSATION.floor_mm2 * np.eye(len(within)))
    ratios = ratios.clip(0)
    gains = (ratios / (1 + ratios)) ** COMPENSATION.power / np.sqrt(1 + ratios)
    directions, lengths, _ = np.linalg.svd(axes * gains)
    whitening = (directions * lengths @ directions.T).astype(np.float32)

    total = variation.between_mm2 + within + COMPENSATION.typical_floor_mm2 * np.eye(len(within))
    precision = np.linalg.inv(total)
    usual = np.trace(precision @ (variation.between_mm2 + variation.within_mm2))
    mahalanobis = np.linalg.cholesky(precision / usual).astype(np.float32)

    cohort = unit(variation.cohort_mm @ whitening)
    cosines = cohort[:_USUAL_FACES] @ cohort.T
    np.fill_diagonal(cosines, -1)
    return Compensation(variation, whitening, mahalanobis, float(np.median(nearness(cosines))))


def _moments(people: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, and the covariances within and between people."""
    means = np.array([own.mean(axis=0, dtype=float) for own in people])
    deviations = np.concatenate([own - mean for own, mean in zip(people, means, strict=True)])
    within = deviations.T @ deviations / (len(deviations) - len(people))
    return means.mean(axis=0), within, np.cov(means.T, bias=True)
