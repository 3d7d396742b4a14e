"""The classical method's codebook, and the universal background model (UBM)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.classical.features.codebook import Codebook
from recognition.classical.features.dctmod2 import FEATURES, dctmod2
from recognition.classical.matching.p2dhmm import (
    COLUMN_STATES,
    EDGES,
    IS_MARKER,
    STATES,
    SUPERSTATES,
    Counts,
    Hmm,
)
from recognition.classical.matching.ubm import Ubm


@dataclass(frozen=True)
class UbmTraining:
    words: int = 1024
    feature_weights: tuple[float, ...] = (1, 0.6, 0.6) * 2 + (0.15,) * 12
    """In units of each feature's within-person deviation. Slopes tell most, high frequencies least."""
    clustered_blocks: int = 300_000
    kmeans_iterations: int = 25
    baum_welch_iterations: int = 8
    pseudo_count: float = 1.0
    """Added to the count of each word in each state, so that none is impossible."""


def train_ubm(people: Sequence[np.ndarray], rng: np.random.Generator, training: UbmTraining) -> Ubm:
    """From each person's patches (frames, 128, 128)."""
    codebook = _codebook(people, rng, training)
    return Ubm(
        codebook, _hmm([codebook.sequence(patch) for patches in people for patch in patches], training)
    )


def _codebook(people: Sequence[np.ndarray], rng: np.random.Generator, training: UbmTraining) -> Codebook:
    from sklearn.cluster import KMeans

    features = [np.array([dctmod2(patch) for patch in patches]) for patches in people]
    variances = [own.var(axis=0, ddof=1).mean(axis=(0, 1)) for own in features if len(own) > 1]
    weights = (np.array(training.feature_weights) / np.sqrt(np.mean(variances, axis=0))).astype(np.float32)
    blocks = (
        rng.permutation(np.concatenate(features).reshape(-1, FEATURES))[: training.clustered_blocks] * weights
    )
    # Random seeds put words where blocks are common. k-means++ would spend many on outliers such as hair.
    kmeans = KMeans(
        training.words, init="random", n_init=1, max_iter=training.kmeans_iterations, random_state=0
    )
    return Codebook(weights, kmeans.fit(blocks).cluster_centers_.astype(np.float32))


def _hmm(sequences: Sequence[np.ndarray], training: UbmTraining) -> Hmm:
    """Baum-Welch, starting from the image cut into three by three equal parts."""
    columns = np.count_nonzero(sequences[0] == training.words)
    rows = len(sequences[0]) // columns - 1
    down = np.r_[0, 1 + np.arange(rows) * COLUMN_STATES // rows]
    path = np.add.outer(np.arange(columns) * SUPERSTATES // columns * (1 + COLUMN_STATES), down).ravel()
    taken = (np.stack([path[:-1], path[1:]], axis=1)[:, None] == EDGES).all(axis=2)
    counts = Counts(taken.sum(axis=0), np.zeros((training.words + 1, STATES)))
    np.add.at(counts.emissions, (np.array(sequences), path), 1)
    for _ in range(training.baum_welch_iterations):
        counts = _smoothed_estimate(counts, training).expected_counts(sequences)
    return _smoothed_estimate(counts, training)


def _smoothed_estimate(counts: Counts, training: UbmTraining) -> Hmm:
    possible = (np.arange(training.words + 1) == training.words)[:, None] == IS_MARKER
    return Hmm.maximum_likelihood(
        Counts(
            counts.transitions + training.pseudo_count, counts.emissions + training.pseudo_count * possible
        )
    )
