"""Vector quantization: from a patch to a sequence of words."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq

from recognition.classical.features.dctmod2 import dctmod2


@dataclass(frozen=True, eq=False)
class Codebook:
    feature_weights: np.ndarray
    """(20,) float32: each feature's weight in the distance to a word."""
    words: np.ndarray
    """(words, 20) float32, weighted."""

    def sequence(self, patch: np.ndarray) -> np.ndarray:
        """The nearest word of each block, column by column, with a marker before each column."""
        features = block_features(patch) * self.feature_weights
        nearest, _ = vq(features.reshape(-1, features.shape[-1]), self.words, check_finite=False)
        return with_markers(nearest.reshape(features.shape[:2]), marker=len(self.words))


def block_features(patch: np.ndarray) -> np.ndarray:
    """(columns, rows, 20): DCTmod2, then the block's column and row, which nine states tell too coarsely."""
    features = dctmod2(patch)
    return np.dstack([features, *np.indices(features.shape[:2], np.float32)])


def with_markers(words: np.ndarray, marker: int) -> np.ndarray:
    """The sequence of an image's words (columns, rows)."""
    return np.column_stack([np.full(len(words), marker), words]).ravel()
