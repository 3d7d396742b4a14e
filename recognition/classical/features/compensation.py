"""Within-class covariance normalization (WCCN) of the patch, which keeps it an image.

What changes between the frames of one person, such as an expression or a slight misalignment, is taken out.
What tells people apart is brought to equal strength.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from recognition.classical.features.patch import patch_of

_TINY = 1e-9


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

    def coefficients_mm(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings - self.patch_mean_mm) @ self.components


@dataclass(frozen=True, eq=False)
class Compensation:
    variation: Variation
    whitening: np.ndarray
    """(K, K) float32. It is symmetric, which leaves each feature of a face in its place."""

    def signatures(self, embeddings: np.ndarray) -> np.ndarray:
        """(..., K) of unit length, so that two unusual faces are no more alike than two usual ones."""
        return _unit(self.variation.coefficients_mm(embeddings) @ self.whitening)

    def pooled(self, embeddings: np.ndarray) -> np.ndarray:
        """The signature of several frames (N, D) of one face."""
        return self.signatures(embeddings).mean(axis=0)

    def patch(self, signature: np.ndarray) -> np.ndarray:
        """What becomes words. The signature may be a mean of several."""
        return patch_of(self.variation.components @ _unit(signature))

    def spread(self, signature: np.ndarray) -> float:
        """This face's part in S-norm: the root of how widely strangers' similarities to it scatter.

        It is 1 for a typical face. One that differs from the mean as many others do has more near misses.
        """
        unit = _unit(signature)
        return float(max(unit @ self._cohort @ unit, _TINY) ** 0.25)

    @cached_property
    def _cohort(self) -> np.ndarray:
        """The covariance of rendered people's signatures, scaled to give them a mean variance of 1."""
        covariance = self.whitening @ self.variation.between_mm2 @ self.whitening
        return covariance * np.trace(covariance) / np.square(covariance).sum()

    @classmethod
    def load(cls, path: Path, variation: Variation) -> "Compensation":
        with np.load(path) as file:
            whitening = file["whitening"].astype(np.float32)
        if whitening.shape != variation.within_mm2.shape or not np.isfinite(whitening).all():
            raise ValueError("its matrix has the wrong size, or is not finite")
        return cls(variation, whitening)

    def save(self, file: BinaryIO) -> None:
        np.savez(file, whitening=self.whitening)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(_TINY)
