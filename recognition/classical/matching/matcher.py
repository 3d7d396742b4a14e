"""Scores a face with each person's HMM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.classical.features.compensation import Compensation, unit
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.p2dhmm import HmmBank
from recognition.classical.matching.ubm import AdaptedHmm, Ubm
from recognition.recognizer import DEFAULT_STRANGER_RATE, VISIT_ATTEMPTS, Matcher

# The two costs are what a similarity loses for each unit of the measures of `Compensation`.
_CROWDING_COST = 0.5
"""Of the mean of the two faces'. Whoever resembles many has more near misses."""
_ATYPICALITY_COST = 0.4
"""Of the lesser of the two. What sets both apart from all bare faces may be a cover, or the camera."""
_PRIOR_PEOPLE = 3
"""A face's resemblance to the gallery is judged as if it also held so many usual strangers."""
_KEPT_SHARE = 0.05
"""So much of a positive score outlasts that loss: enough to rank people by, and too little for a name."""


@dataclass(frozen=True, eq=False)
class HmmEvidence:
    """Frames are pooled on the aligned surface, where noise averages out, before they become words."""

    calibration: Calibration
    embedding: np.ndarray
    signature: np.ndarray
    quality: float
    frames: int = 1

    @property
    def information(self) -> float:
        return self.calibration.information(self.quality, self.frames)

    def same_person_llr(self, other: "HmmEvidence") -> float:
        return self.calibration.same_person_llr(float(unit(self.signature) @ unit(other.signature)))


class HmmMatcher(Matcher):
    """A similarity is the log-likelihood ratio to the UBM, normalized for the person and for the face.

    Like a cosine, it is low for a stranger and near 1 for a perfect match. The bare ratio counts
    overlapping blocks as independent. A score is the similarity, calibrated.
    """

    def __init__(
        self,
        ubm: Ubm,
        compensation: Compensation,
        people: Sequence[AdaptedHmm],
        views: Sequence[np.ndarray],
        calibration: Calibration,
    ) -> None:
        self._codebook, self._compensation = ubm.codebook, compensation
        self._calibration = calibration
        self._embeddings, self._views = views, np.array([*map(len, views)])
        self._others: dict[int, np.ndarray] = {}
        self._bank = HmmBank([ubm.hmm, *(person.hmm for person in people)])
        self._offsets = np.array([person.offset for person in people])
        self._scales = np.array([person.scale for person in people])
        self._crowding = np.array([person.crowding for person in people])
        self._atypicality = np.array([person.atypicality for person in people])
        self._lost_detail = np.array([person.lost_detail for person in people])

    def scores(self, probe: HmmEvidence, top: int | None = None) -> np.ndarray:
        similarities, doubts = self._compared(probe.embedding)
        doubts = np.maximum(doubts, self._common_resemblance(similarities))
        plain, doubted = (
            self._calibration.log_likelihood_ratios(each, self._views, probe.frames)
            for each in (similarities, similarities - doubts)
        )
        # Doubt takes away evidence for a person, but is none against them: their views still go together.
        return np.maximum(doubted, np.minimum(plain, _KEPT_SHARE * plain))

    def similarities(self, embedding: np.ndarray) -> np.ndarray:
        """(people,) of one embedding, or of the mean of several."""
        return np.subtract(*self._compared(embedding))

    def _compared(self, embedding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The similarities, and how much of each is in doubt since both faces are atypical, or blurred."""
        compensation = self._compensation
        sequence = self._codebook.sequence(compensation.patch(embedding))
        logs = self._bank.log_likelihoods(sequence) / len(sequence)
        crowding = (self._crowding + compensation.crowding(embedding)) / 2
        atypicality = np.minimum(self._atypicality, compensation.atypicality(embedding))
        blur = self._lost_detail * compensation.variation.lost_detail(embedding)
        ratios = (logs[1:] - logs[0] - self._offsets) / self._scales
        doubts = _ATYPICALITY_COST * atypicality + self._calibration.blur_cost * blur
        return ratios - _CROWDING_COST * crowding, doubts

    def _common_resemblance(self, similarities: np.ndarray) -> float:
        """T-norm on the gallery itself. What makes a face resemble everybody, such as a wrong lens or a
        child's size, speaks for nobody."""
        excess = (
            similarities[self._other_people(int(similarities.argmax()))] - self._calibration.usual_resemblance
        )
        return float(excess.sum()) / (len(excess) + _PRIOR_PEOPLE)

    def _other_people(self, row: int) -> np.ndarray:
        """(people,) bool. Whoever this person's own views would be named as is they, under a second name."""
        if row not in self._others:
            similarities = self.similarities(self._embeddings[row].mean(axis=0))
            scores = self._calibration.log_likelihood_ratios(similarities, self._views, self._views[row])
            self._others[row] = scores < self.threshold(DEFAULT_STRANGER_RATE, attempts=1)
            self._others[row][row] = False
        return self._others[row]

    def threshold(self, stranger_rate: float, *, attempts: int = VISIT_ATTEMPTS) -> float:
        return self._calibration.threshold(len(self._views), stranger_rate, attempts)
