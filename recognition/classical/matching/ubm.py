"""The universal background model (UBM) of faces, and each person's HMM adapted from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.classical.features.codebook import Codebook
from recognition.classical.features.patch import PatchSettings, augmented, patch_of
from recognition.classical.matching.p2dhmm import EDGES, STATES, Counts, Hmm


@dataclass(frozen=True)
class AdaptationSettings:
    min_patches: int = 20
    """Views are augmented to at least this many patches in all."""
    min_patches_per_view: int = 2
    ubm_weight: float = 0.1
    """The UBM's share of a person's emissions, so that a word unseen in enrollment stays possible."""


@dataclass(frozen=True, eq=False)
class AdaptedHmm:
    hmm: Hmm
    self_score: float
    """Its log-likelihood ratio to the UBM, for each symbol of its own training sequences."""

    @property
    def size(self) -> int:
        return 1 + self.hmm.transitions.size + self.hmm.emissions.size

    def flattened(self) -> np.ndarray:
        return np.r_[self.self_score, self.hmm.transitions, self.hmm.emissions.ravel()].astype(np.float32)

    @classmethod
    def of(cls, flattened: np.ndarray) -> "AdaptedHmm":
        self_score, transitions, emissions = np.split(flattened, [1, 1 + len(EDGES)])
        return cls(Hmm(transitions, emissions.reshape(-1, STATES)), float(self_score[0]))


@dataclass(frozen=True, eq=False)
class Ubm:
    codebook: Codebook
    hmm: Hmm

    def person(
        self, embeddings: np.ndarray, settings: AdaptationSettings, patch: PatchSettings
    ) -> AdaptedHmm:
        """The model of one person's views (views, D)."""
        count = max(math.ceil(settings.min_patches / len(embeddings)), settings.min_patches_per_view)
        rng = np.random.default_rng(0)
        copies = (copy for view in embeddings for copy in augmented(patch_of(view), count, rng, patch))
        return self.adapted([self.codebook.sequence(copy) for copy in copies], settings)

    def adapted(self, sequences: Sequence[np.ndarray], settings: AdaptationSettings) -> AdaptedHmm:
        """One step of Baum-Welch from the UBM, which keeps each state on its part of the face."""
        counts, ubm = self.hmm.expected_counts(sequences), self.hmm
        # With the UBM as a pseudo-count, a state that these sequences never reach is defined too.
        own = Hmm.maximum_likelihood(
            Counts(counts.transitions + ubm.transitions, counts.emissions + ubm.emissions)
        )
        hmm = Hmm(own.transitions, own.emissions + settings.ubm_weight * (ubm.emissions - own.emissions))
        seen = counts.emissions > 0
        log_ratio = counts.emissions[seen] @ np.log(hmm.emissions[seen] / ubm.emissions[seen])
        return AdaptedHmm(hmm, float(log_ratio / counts.emissions.sum()))
