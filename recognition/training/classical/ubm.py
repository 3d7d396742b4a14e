"""The classical method's codebook, and the HMM of faces at large."""

from collections.abc import Sequence

import numpy as np

from recognition.classical.codebook import Codebook
from recognition.classical.dctmod2 import FEATURES, dctmod2
from recognition.classical.p2dhmm import (
    COLUMN_STATES,
    EDGES,
    IS_MARKER,
    MARKER,
    STATES,
    SUPERSTATES,
    WORDS,
    Counts,
    Hmm,
)
from recognition.classical.scoring import Background

# Each feature is measured in its own variation within a person, and then counts this much. Differences of a
# block's mean are slopes, which tell the most; the other differences are bends; the rest is mostly noise.
EMPHASIS = np.array([1, 0.6, 0.6] * 2 + [0.15] * 12)
CLUSTERED_BLOCKS, KMEANS_ITERATIONS = 300_000, 25
BAUM_WELCH_ITERATIONS = 8
# Added to the count of each word in each state, so that none is impossible.
UNSEEN_COUNT = 1.0


def train_background(people: Sequence[np.ndarray], rng: np.random.Generator) -> Background:
    """From each person's patches (frames, 128, 128)."""
    codebook = _codebook(people, rng)
    return Background(codebook, _hmm([codebook.sequence(patch) for patches in people for patch in patches]))


def _codebook(people: Sequence[np.ndarray], rng: np.random.Generator) -> Codebook:
    from sklearn.cluster import KMeans

    features = [np.array([dctmod2(patch) for patch in patches]) for patches in people]
    variances = [own.var(axis=0, ddof=1).mean(axis=(0, 1)) for own in features if len(own) > 1]
    weights = (EMPHASIS / np.sqrt(np.mean(variances, axis=0))).astype(np.float32)
    blocks = rng.permutation(np.concatenate(features).reshape(-1, FEATURES))[:CLUSTERED_BLOCKS] * weights
    # Random seeds put words where blocks are common. k-means++ would spend many on outliers such as hair.
    kmeans = KMeans(WORDS, init="random", n_init=1, max_iter=KMEANS_ITERATIONS, random_state=0)
    return Codebook(weights, kmeans.fit(blocks).cluster_centers_.astype(np.float32))


def _hmm(sequences: Sequence[np.ndarray]) -> Hmm:
    """Baum-Welch, starting from the image cut into three by three equal parts."""
    columns = np.count_nonzero(sequences[0] == MARKER)
    rows = len(sequences[0]) // columns - 1
    down = np.r_[0, 1 + np.arange(rows) * COLUMN_STATES // rows]
    path = np.add.outer(np.arange(columns) * SUPERSTATES // columns * (1 + COLUMN_STATES), down).ravel()
    taken = (np.stack([path[:-1], path[1:]], axis=1)[:, None] == EDGES).all(axis=2)
    counts = Counts(taken.sum(axis=0), np.zeros((WORDS + 1, STATES)))
    np.add.at(counts.emissions, (np.array(sequences), path), 1)
    for _ in range(BAUM_WELCH_ITERATIONS):
        counts = _likeliest(counts).expected_counts(sequences)
    return _likeliest(counts)


def _likeliest(counts: Counts) -> Hmm:
    possible = (np.arange(WORDS + 1) == MARKER)[:, None] == IS_MARKER
    return Hmm.likeliest(
        Counts(counts.transitions + UNSEEN_COUNT, counts.emissions + UNSEEN_COUNT * possible)
    )
