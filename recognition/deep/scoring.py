"""Cosine similarity against the gallery, and the score that a stranger is unlikely to reach."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from recognition.evidence import pooled
from recognition.face import Face

# The upper tail of strangers' scores, as a normal distribution of their inverse hyperbolic tangent.
# Fitted to rendered people, whose tail is longer than that of the real ones at hand.
STRANGER_MEAN, STRANGER_SIGMA = 0.06, 0.18
# Where a person's views agree better than this the camera is clean. Scores then run higher, look-alikes' too,
# and there is room to ask for more.
NOISY_AGREEMENT, CLEAN_MARGIN = 0.55, 0.3
# The mean of noisy frames is shorter than that of clean ones. It is stretched toward their length but not
# to 1: rid of all noise, strangers would overrun a threshold that is set for single frames.
CLEAN_LENGTH, MAX_STRETCH = 0.92, 1.12


class CosineMatcher:
    def __init__(self, people: Sequence[np.ndarray]) -> None:
        means, counts = np.stack([views.mean(axis=0) for views in people]), np.array([*map(len, people)])
        lengths = np.linalg.norm(means, axis=1)
        self._templates = means / lengths[:, None]
        agreement = (counts * lengths**2 - 1) / np.maximum(counts - 1, 1)
        self._stranger_mean = max(STRANGER_MEAN, math.atanh(_shared_likeness(self._templates)))
        self._stranger_mean += CLEAN_MARGIN * float((agreement - NOISY_AGREEMENT).clip(0).mean())

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        return self.compare(pooled(faces, [face.embedding for face in faces]))

    def compare(self, embedding: np.ndarray) -> np.ndarray:
        """(people,) scores of one embedding, or of the mean of several."""
        return self._templates @ embedding * np.clip(CLEAN_LENGTH / np.linalg.norm(embedding), 1, MAX_STRETCH)

    def threshold(self, stranger_rate: float) -> float:
        # Every enrolled person is another chance of a look-alike.
        sigmas = -NormalDist().inv_cdf(stranger_rate / len(self._templates))
        return math.tanh(self._stranger_mean + STRANGER_SIGMA * sigmas)


def _shared_likeness(templates: np.ndarray) -> float:
    """The mean score between different people. A camera whose bias makes them alike does so to strangers.

    It is shrunk in a small gallery, where it may only mean twins, or one person under two names.
    """
    count = len(templates)
    if count < 3:
        return 0.0
    mean = (float(np.square(templates.sum(axis=0)).sum()) - count) / (count * (count - 1))
    return mean * (count - 2) / (count + 1)
