"""One HMM for each person, scored against a background model of faces at large."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from recognition.classical.codebook import Codebook
from recognition.classical.p2dhmm import Counts, Hmm, HmmBank
from recognition.classical.patch import copies, patch_of
from recognition.face import Face
from recognition.recognizer import VISIT_LOOKS
from recognition.scoring.pooling import pooled

# A person is trained on at least this many patches in all, and of each view.
TRAINING_PATCHES, COPIES_PER_VIEW = 20, 2
# This share of a person's model is the background's, so that a word that they never showed is no veto.
BACKGROUND_SHARE = 0.1

# The upper tail of strangers' scores, as the mean and sigma of a normal distribution; the higher one counts.
# Real people before one camera are all somewhat alike. Rendered people differ more, but have closer doubles.
REAL_TAIL, RENDERED_TAIL = (0.037, 0.125), (-0.21, 0.2)
# Both tails are samples, the real one of only nine people.
TAIL_MARGIN = 0.01
# A stranger has two chances: the first look, which is all that a still gets, and the rest of the visit.
VISIT_CHANCES = 2
# How much higher a stranger scores once pooling has removed the noise, and again at a visit's best moment.
POOLING_GAIN, VISIT_GAIN = 0.1, 0.08
# A smaller gallery than the real people's gets no lower threshold: one look-alike would then be too many.
SMALLEST_COHORT = 8


@dataclass(frozen=True, eq=False)
class FaceHmm:
    hmm: Hmm
    distinctness: float
    """Its log-likelihood ratio to the background, for each symbol of its own training sequences."""


@dataclass(frozen=True, eq=False)
class Background:
    codebook: Codebook
    hmm: Hmm

    def person(self, embeddings: np.ndarray) -> FaceHmm:
        """Train a model on one person's views (views, D)."""
        count, rng = (
            max(math.ceil(TRAINING_PATCHES / len(embeddings)), COPIES_PER_VIEW),
            np.random.default_rng(0),
        )
        patches = (copy for view in embeddings for copy in copies(patch_of(view), count, rng))
        return self.adapted([self.codebook.sequence(patch) for patch in patches])

    def adapted(self, sequences: Sequence[np.ndarray]) -> FaceHmm:
        """One step of Baum-Welch from the background, which keeps each state on its part of the face."""
        counts, usual = self.hmm.expected_counts(sequences), self.hmm
        # A trace of the background also defines a state that these sequences never reach.
        own = Hmm.likeliest(
            Counts(counts.transitions + usual.transitions, counts.emissions + usual.emissions)
        )
        hmm = Hmm(own.transitions, own.emissions + BACKGROUND_SHARE * (usual.emissions - own.emissions))
        seen = counts.emissions > 0
        gain = counts.emissions[seen] @ np.log(hmm.emissions[seen] / usual.emissions[seen])
        return FaceHmm(hmm, float(gain / counts.emissions.sum()))


class HmmMatcher:
    """A score is the log-likelihood ratio to the background, over what face and person score for themselves.

    Like a cosine, it is near 1 for a perfect match. The bare ratio would favour any two unusual faces.
    """

    def __init__(self, background: Background, people: Sequence[FaceHmm]) -> None:
        self._background = background
        self._bank = HmmBank([background.hmm, *(person.hmm for person in people)])
        self._distinctness = np.array([person.distinctness for person in people])
        self._last: tuple[tuple[Face, ...], np.ndarray] = (), np.empty(0)

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        # A young track's only frame is asked about twice, alone and as the pool.
        if (frames := tuple(faces)) != self._last[0]:
            self._last = frames, self.compare(pooled(faces, [face.embedding for face in faces]))
        return self._last[1]

    def compare(self, embedding: np.ndarray) -> np.ndarray:
        """(people,) scores of one embedding, or of the mean of several."""
        sequence = self._background.codebook.sequence(patch_of(embedding))
        logs = self._bank.log_likelihoods(sequence) / len(sequence)
        own = self._background.adapted([sequence]).distinctness
        return (logs[1:] - logs[0]) / np.sqrt(own * self._distinctness)

    def threshold(self, stranger_rate: float, *, looks: int = VISIT_LOOKS) -> float:
        gain = POOLING_GAIN * (1 - 1 / looks) + VISIT_GAIN * min(math.log(looks, VISIT_LOOKS), 1)
        # Every enrolled person is another chance of a look-alike.
        chances = VISIT_CHANCES * max(len(self._distinctness), SMALLEST_COHORT)
        sigmas = -NormalDist().inv_cdf(stranger_rate / chances)
        return gain + TAIL_MARGIN + max(mean + sigma * sigmas for mean, sigma in (REAL_TAIL, RENDERED_TAIL))
