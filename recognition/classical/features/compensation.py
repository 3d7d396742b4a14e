"""Within-class covariance normalization (WCCN) of the patch, which keeps it an image.

What changes between the frames of one person, such as an expression or a slight misalignment, is taken out.
What tells people apart is brought to equal strength.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from recognition.classical.features.patch import patch_of

_NEIGHBOURS, _MAX_COSINE, _TINY = 10, 0.99, 1e-9


@dataclass(frozen=True, eq=False)
class Variation:
    """How the embeddings of rendered people vary, along their principal components."""

    patch_mean_mm: np.ndarray
    """(D,)"""
    components: np.ndarray
    """(D, K), orthonormal. They are 0 off the face, so that hair, ears and a collar never count."""
    within_mm2: np.ndarray
    """(K, K): the covariance of one person's frames."""
    between_mm2: np.ndarray
    """(K, K): that of people's means."""
    cohort_mm: np.ndarray
    """(faces, K): the coefficients of strangers, bare, covered and miscalibrated."""
    blur_weights: np.ndarray
    """(K,): they read from coefficients how much a camera has blurred the face, whoever's it is."""

    def coefficients_mm(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings - self.patch_mean_mm) @ self.components

    def lost_detail(self, embeddings: np.ndarray) -> np.ndarray:
        """(...) in standard deviations among cameras, and 0 for any that is sharper than their mean."""
        return np.maximum(self.coefficients_mm(embeddings) @ self.blur_weights, 0)


@dataclass(frozen=True, eq=False)
class Compensation:
    variation: Variation
    whitening: np.ndarray
    """(K, K) float32. It is symmetric, which leaves each feature of a face in its place."""
    mahalanobis: np.ndarray
    """(K, K) float32: after it, bare faces have a mean squared length of 1."""
    usual_nearness: float

    def signatures(self, embeddings: np.ndarray) -> np.ndarray:
        """(..., K) of unit length, so that two unusual faces are no more alike than two usual ones."""
        return unit(self.variation.coefficients_mm(embeddings) @ self.whitening)

    def patch(self, embedding: np.ndarray) -> np.ndarray:
        """What becomes words."""
        return patch_of(self.variation.components @ self.signatures(embedding))

    def crowding(self, embedding: np.ndarray) -> float:
        """How near the cohort's nearest faces are, with 0 for a usual face: the term of adaptive S-norm."""
        return float(nearness(self._cohort @ self.signatures(embedding)) - self.usual_nearness)

    def atypicality(self, embedding: np.ndarray) -> float:
        """The logarithm of its squared Mahalanobis distance over a usual bare face's, but at least 0."""
        return math.log(max(np.square(self.variation.coefficients_mm(embedding) @ self.mahalanobis).sum(), 1))

    @cached_property
    def _cohort(self) -> np.ndarray:
        return unit(self.variation.cohort_mm @ self.whitening)

    @classmethod
    def load(cls, path: Path, variation: Variation) -> "Compensation":
        with np.load(path) as file:
            whitening, mahalanobis = (file[name].astype(np.float32) for name in ("whitening", "mahalanobis"))
            usual_nearness = float(file["usual_nearness"])
        if not whitening.shape == mahalanobis.shape == variation.within_mm2.shape:
            raise ValueError("a matrix has the wrong size")
        if not np.isfinite(whitening + mahalanobis + usual_nearness).all():
            raise ValueError("a value is not finite")
        return cls(variation, whitening, mahalanobis, usual_nearness)

    def save(self, file: BinaryIO) -> None:
        np.savez(
            file, whitening=self.whitening, mahalanobis=self.mahalanobis, usual_nearness=self.usual_nearness
        )


def nearness(cosines: np.ndarray) -> np.ndarray:
    """(...) from a face's cosines with the cohort (..., faces): Fisher's z of the mean of the highest."""
    count = min(_NEIGHBOURS, cosines.shape[-1])
    return np.arctanh(_MAX_COSINE * np.partition(cosines, -count)[..., -count:].mean(axis=-1))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(_TINY)
