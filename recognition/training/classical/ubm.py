"""The classical method's codebook, and the universal background model (UBM)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from recognition.classical.features.codebook import Codebook, block_features
from recognition.classical.features.compensation import Compensation
from recognition.classical.features.dctmod2 import FEATURES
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
    feature_weights: tuple[float, ...] = (0.65, 0.2, 0.2) * 2 + (0.03,) * 12
    """In units of each feature's deviation. Slopes tell most, high frequencies least."""
    place_weights: tuple[float, float] = (0.17, 0.37)
    """Of a block's column and row: 13 mm either way count as one deviation."""
    clustered_patches: int = 200
    kmeans_iterations: int = 25
    baum_welch_patches: int = 1000
    baum_welch_iterations: int = 8
    pseudo_count: float = 1.0
    """Added to the count of each word in each state, so that none is impossible."""


def train_ubm(people: Sequence[np.ndarray], compensation: Compensation, training: UbmTraining) -> Ubm:
    """From each person's embeddings (frames, D)."""
    codebook = _codebook(
        [compensation.patch(own[0]) for own in people[: training.clustered_patches]], training
    )
    sequences = [[codebook.sequence(compensation.patch(one)) for one in own] for own in people]
    # The marker is counted too, and then cut off.
    cooccurrences = np.zeros((training.words + 1,) * 2, np.float32)
    for own in sequences:
        for pair in permutations(own, 2):
            np.add.at(cooccurrences, pair, 1)
    hmm = _hmm([own[0] for own in sequences[: training.baum_welch_patches]], training)
    return Ubm(codebook, hmm, cooccurrences[:-1, :-1])


def _codebook(patches: Sequence[np.ndarray], training: UbmTraining) -> Codebook:
    from sklearn.cluster import KMeans

    blocks = np.concatenate([np.concatenate(block_features(patch)) for patch in patches])
    scaled = np.array(training.feature_weights) / blocks[:, :FEATURES].std(axis=0)
    weights = np.r_[scaled, training.place_weights].astype(np.float32)
    # Random seeds put words where blocks are common. k-means++ would spend many on outliers such as hair.
    kmeans = KMeans(
        training.words, init="random", n_init=1, max_iter=training.kmeans_iterations, random_state=0
    )
    return Codebook(weights, kmeans.fit(blocks * weights).cluster_centers_.astype(np.float32))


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
