"""Scores a face with each person's HMM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.classical.features.compensation import Compensation
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.p2dhmm import HmmBank
from recognition.classical.matching.ubm import AdaptedHmm, Ubm
from recognition.face import Face
from recognition.recognizer import VISIT_LOOKS
from recognition.scoring.pooling import pooled


@dataclass(frozen=True)
class NormalizationSettings:
    """What a similarity loses for each unit of the measures of `Compensation`."""

    crowding: float = 0.5
    """Of the mean of the two faces'. Whoever resembles many has more near misses."""
    atypicality: float = 0.4
    """Of the lesser of the two. What sets both apart from all bare faces may be a cover, or the camera."""
    prior_people: int = 3
    """A face's resemblance to the gallery is judged as if it also held so many usual strangers."""
    kept_share: float = 0.05
    """So much of a positive score outlasts that loss: enough to rank people by, and too little for a name."""


class HmmMatcher:
    """A similarity is the log-likelihood ratio to the UBM, normalized for the person and for the face.

    Like a cosine, it is low for a stranger and near 1 for a perfect match. The bare ratio counts
    overlapping blocks as independent. A score is the similarity, calibrated.
    """

    def __init__(
        self,
        ubm: Ubm,
        compensation: Compensation,
        people: Sequence[AdaptedHmm],
        views: Sequence[int],
        calibration: Calibration,
        settings: NormalizationSettings,
    ) -> None:
        self._codebook, self._compensation = ubm.codebook, compensation
        self._views, self._calibration, self._settings = np.array(views), calibration, settings
        self._bank = HmmBank([ubm.hmm, *(person.hmm for person in people)])
        self._offsets = np.array([person.offset for person in people])
        self._scales = np.array([person.scale for person in people])
        self._crowding = np.array([person.crowding for person in people])
        self._atypicality = np.array([person.atypicality for person in people])
        self._last: tuple[tuple[Face, ...], np.ndarray] = (), np.empty(0)

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        """Frames are pooled on the aligned surface, where noise averages out, before they become words."""
        # The first frame of a track is scored twice, alone and as the track's template.
        if (frames := tuple(faces)) != self._last[0]:
            similarities, doubts = self._compared(pooled(faces, [face.embedding for face in faces]))
            doubts = np.maximum(doubts, self._common_resemblance(similarities))
            plain, doubted = (
                self._calibration.log_likelihood_ratios(each, self._views, len(faces))
                for each in (similarities, similarities - doubts)
            )
            # Doubt takes away evidence for a person, but is none against them: their views still go together.
            self._last = frames, np.maximum(doubted, np.minimum(plain, self._settings.kept_share * plain))
        return self._last[1]

    def similarities(self, embedding: np.ndarray) -> np.ndarray:
        """(people,) of one embedding, or of the mean of several."""
        return np.subtract(*self._compared(embedding))

    def _compared(self, embedding: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The similarities, and how much of each is in doubt since both faces are atypical."""
        compensation, settings = self._compensation, self._settings
        sequence = self._codebook.sequence(compensation.patch(embedding))
        logs = self._bank.log_likelihoods(sequence) / len(sequence)
        crowding = (self._crowding + compensation.crowding(embedding)) / 2
        atypicality = np.minimum(self._atypicality, compensation.atypicality(embedding))
        ratios = (logs[1:] - logs[0] - self._offsets) / self._scales
        return ratios - settings.crowding * crowding, settings.atypicality * atypicality

    def _common_resemblance(self, similarities: np.ndarray) -> float:
        """T-norm on the gallery itself. What makes a face resemble everybody, such as a wrong lens or a
        child's size, speaks for nobody."""
        excess = similarities - self._calibration.usual_resemblance
        return float(excess.sum() - excess.max()) / (len(excess) - 1 + self._settings.prior_people)

    def threshold(self, stranger_rate: float, *, looks: int = VISIT_LOOKS) -> float:
        return self._calibration.threshold(len(self._views), stranger_rate, looks)

    def refutes(self, face: Face, row: int, stranger_rate: float) -> bool:
        scores = self.scores([face])
        if scores[row] >= self.threshold(stranger_rate, looks=1):
            return False
        return bool(scores.argmax() != row or scores[row] < 0)
