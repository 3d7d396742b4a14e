"""The universal background model (UBM) of faces, and each person's HMM adapted from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recognition.classical.features.codebook import Codebook
from recognition.classical.features.compensation import Compensation
from recognition.classical.features.patch import augmented
from recognition.classical.matching.p2dhmm import EDGES, STATES, Counts, Hmm

_TERMS = 5
_UBM_WEIGHT = 0.2
"""The UBM's share of a person's emissions, so that a word unseen in enrollment stays possible."""


@dataclass(frozen=True, eq=False)
class AdaptedHmm:
    hmm: Hmm
    offset: float
    """The log-likelihood ratio to the UBM, for each symbol, that a stranger can expect."""
    scale: float
    """How far above that its own training sequences lie."""
    crowding: float
    """This and the next two are as `Compensation` and its `Variation` measure them."""
    atypicality: float
    lost_detail: float

    def flattened(self) -> np.ndarray:
        terms = self.offset, self.scale, self.crowding, self.atypicality, self.lost_detail
        return np.r_[terms, self.hmm.transitions, self.hmm.emissions.ravel()].astype(np.float32)

    @classmethod
    def of(cls, flattened: np.ndarray) -> "AdaptedHmm":
        terms, transitions, emissions = np.split(flattened, [_TERMS, _TERMS + len(EDGES)])
        return cls(Hmm(transitions, emissions.reshape(-1, STATES)), *terms.tolist())


@dataclass(frozen=True, eq=False)
class Ubm:
    codebook: Codebook
    hmm: Hmm
    cooccurrences: np.ndarray
    """(words, words): how often two frames of one person had these words in the same block."""

    @property
    def person_size(self) -> int:
        """Of a flattened `AdaptedHmm`."""
        return _TERMS + self.hmm.transitions.size + self.hmm.emissions.size

    def person(self, views: np.ndarray, compensation: Compensation) -> AdaptedHmm:
        """Of embeddings (views, D). One step of Baum-Welch from the UBM keeps each state in its place."""
        mean, ubm = views.mean(axis=0), self.hmm
        copies = augmented(compensation.patch(mean), np.random.default_rng(0))
        counts = ubm.expected_counts([self.codebook.sequence(copy) for copy in copies]).emissions
        # With the UBM as a pseudo-count, a state that these sequences never reach is defined too.
        own = Hmm.maximum_likelihood(Counts(ubm.transitions, counts + ubm.emissions)).emissions
        own[:-1] = self._confusions @ own[:-1]
        emissions, possible = own + _UBM_WEIGHT * (ubm.emissions - own), ubm.emissions > 0
        log_ratios = np.log(emissions[possible] / ubm.emissions[possible]) / counts.sum()
        offset, best = (each[possible] @ log_ratios for each in (ubm.emissions * counts.sum(axis=0), counts))
        crowding, atypicality = compensation.crowding(mean), compensation.atypicality(mean)
        hmm, lost_detail = Hmm(ubm.transitions, emissions), float(compensation.variation.lost_detail(mean))
        return AdaptedHmm(hmm, float(offset), float(best - offset), crowding, atypicality, lost_detail)

    @cached_property
    def _confusions(self) -> np.ndarray:
        """Co-occurrence smoothing: the chance of each word on another day, given the one in a column."""
        counts = self.cooccurrences + np.eye(len(self.cooccurrences), dtype=np.float32)
        return (counts / counts.sum(axis=0)).astype(np.float32)
