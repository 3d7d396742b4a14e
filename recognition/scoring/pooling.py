"""Pooling several frames of one face."""

from collections.abc import Sequence

import numpy as np

from recognition.face import Face

# Frames that all have a quality of zero would otherwise divide by zero.
_MIN_WEIGHT = 1e-3


def pooled(faces: Sequence[Face], values: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of one array for each face, weighted by the faces' quality."""
    weights = np.array([max(face.quality, _MIN_WEIGHT) for face in faces], np.float32)
    return np.tensordot(weights / weights.sum(), np.array(values), 1)
