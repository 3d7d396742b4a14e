"""Vector quantization: from a patch to a sequence of words."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq

from recognition.classical.features.dctmod2 import FEATURES, dctmod2


@dataclass(frozen=True, eq=False)
class Codebook:
    feature_weights: np.ndarray
    """(18,) float32: each feature's weight in the distance to a word."""
    words: np.ndarray
    """(words, 18) float32, weighted."""

    def sequence(self, patch_mm: np.ndarray) -> np.ndarray:
        """The nearest word of each block, column by column, with a marker before each column."""
        features = dctmod2(patch_mm) * self.feature_weights
        nearest, _ = vq(features.reshape(-1, FEATURES), self.words, check_finite=False)
        return with_markers(nearest.reshape(features.shape[:2]), marker=len(self.words))


def with_markers(words: np.ndarray, marker: int) -> np.ndarray:
    """The sequence of an image's words (columns, rows)."""
    return np.column_stack([np.full(len(words), marker), words]).ravel()
