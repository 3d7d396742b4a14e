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


UBM = UbmTraining()


def train_ubm(people: Sequence[np.ndarray], compensation: Compensation) -> Ubm:
    """From each person's embeddings (frames, D)."""
    codebook = _codebook([compensation.patch(own[0]) for own in people[: UBM.clustered_patches]])
    sequences = [[codebook.sequence(compensation.patch(one)) for one in own] for own in people]
    # The marker is counted too, and then cut off.
    cooccurrences = np.zeros((UBM.words + 1,) * 2, np.float32)
    for own in sequences:
        for pair in permutations(own, 2):
            np.add.at(cooccurrences, pair, 1)
    hmm = _hmm([own[0] for own in sequences[: UBM.baum_welch_patches]])
    return Ubm(codebook, hmm, cooccurrences[:-1, :-1])


def _codebook(patches: Sequence[np.ndarray]) -> Codebook:
    from sklearn.cluster import KMeans

    blocks = np.concatenate([np.concatenate(block_features(patch)) for patch in patches])
    scaled = np.array(UBM.feature_weights) / blocks[:, :FEATURES].std(axis=0)
    weights = np.r_[scaled, UBM.place_weights].astype(np.float32)
    # Random seeds put words where blocks are common. k-means++ would spend many on outliers such as hair.
    kmeans = KMeans(UBM.words, init="random", n_init=1, max_iter=UBM.kmeans_iterations, random_state=0)
    return Codebook(weights, kmeans.fit(blocks * weights).cluster_centers_.astype(np.float32))


def _hmm(sequences: Sequence[np.ndarray]) -> Hmm:
    """Baum-Welch, starting from the image cut into three by three equal parts."""
    columns = np.count_nonzero(sequences[0] == UBM.words)
    rows = len(sequences[0]) // columns - 1
    down = np.r_[0, 1 + np.arange(rows) * COLUMN_STATES // rows]
    path = np.add.outer(np.arange(columns) * SUPERSTATES // columns * (1 + COLUMN_STATES), down).ravel()
    taken = (np.stack([path[:-1], path[1:]], axis=1)[:, None] == EDGES).all(axis=2)
    counts = Counts(taken.sum(axis=0), np.zeros((UBM.words + 1, STATES)))
    np.add.at(counts.emissions, (np.array(sequences), path), 1)
    for _ in range(UBM.baum_welch_iterations):
        counts = _smoothed_estimate(counts).expected_counts(sequences)
    return _smoothed_estimate(counts)


def _smoothed_estimate(counts: Counts) -> Hmm:
    possible = (np.arange(UBM.words + 1) == UBM.words)[:, None] == IS_MARKER
    emissions = counts.emissions + UBM.pseudo_count * possible
    return Hmm.maximum_likelihood(Counts(counts.transitions + UBM.pseudo_count, emissions))
