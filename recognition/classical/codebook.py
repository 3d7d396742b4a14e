"""Vector quantization: from a patch to a sequence of words."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq

from recognition.classical.dctmod2 import FEATURES, dctmod2
from recognition.classical.p2dhmm import with_markers


@dataclass(frozen=True, eq=False)
class Codebook:
    feature_weights: np.ndarray
    """(18,) float32: what a unit of each feature counts in the distance to a word."""
    words: np.ndarray
    """(WORDS, 18) float32, weighted."""

    def sequence(self, patch_mm: np.ndarray) -> np.ndarray:
        features = dctmod2(patch_mm) * self.feature_weights
        nearest, _ = vq(features.reshape(-1, FEATURES), self.words, check_finite=False)
        return with_markers(nearest.reshape(features.shape[:2]))
