"""Cosine similarity against the gallery, and the score that a stranger is unlikely to reach."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

STRANGER_MEAN, STRANGER_SIGMA = 0.15, 0.2


class CosineMatcher:
    def __init__(self, people: Sequence[np.ndarray]) -> None:
        self._templates = _unit(np.stack([views.mean(axis=0) for views in people]))

    def scores(self, embedding: np.ndarray) -> np.ndarray:
        return self._templates @ _unit(embedding)

    def threshold(self, stranger_rate: float) -> float:
        # Every enrolled person is another chance of a lookalike.
        sigmas = -NormalDist().inv_cdf(stranger_rate / len(self._templates))
        return math.tanh(STRANGER_MEAN + STRANGER_SIGMA * sigmas)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
