"""Scores a face with each person's HMM."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recognition.classical.features.patch import patch_of
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.p2dhmm import HmmBank
from recognition.classical.matching.ubm import AdaptationSettings, AdaptedHmm, Ubm
from recognition.face import Face
from recognition.recognizer import VISIT_LOOKS
from recognition.scoring.pooling import pooled


@dataclass(frozen=True)
class MatchingSettings:
    adaptation: AdaptationSettings = AdaptationSettings()


class HmmMatcher:
    """A similarity is the log-likelihood ratio to the UBM, over the face's and the person's self-scores.

    Like a cosine, it is near 1 for a perfect match. The bare ratio would favour any two unusual faces, and
    counts overlapping blocks as independent. A score is the similarity, calibrated.
    """

    def __init__(
        self,
        ubm: Ubm,
        people: Sequence[AdaptedHmm],
        views: Sequence[int],
        calibration: Calibration,
        settings: MatchingSettings,
    ) -> None:
        self._ubm, self._views, self._calibration, self._settings = (
            ubm,
            np.array(views),
            calibration,
            settings,
        )
        self._bank = HmmBank([ubm.hmm, *(person.hmm for person in people)])
        self._self_scores = np.array([person.self_score for person in people])
        self._last: tuple[tuple[Face, ...], np.ndarray] = (), np.empty(0)

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        """Frames are pooled on the aligned surface, where noise averages out, before they become words."""
        # The first frame of a track is scored twice, alone and as the track's template.
        if (frames := tuple(faces)) != self._last[0]:
            similarities = self.similarities(pooled(faces, [face.embedding for face in faces]))
            self._last = (
                frames,
                self._calibration.log_likelihood_ratios(similarities, self._views, len(faces)),
            )
        return self._last[1]

    def similarities(self, embedding: np.ndarray) -> np.ndarray:
        """(people,) of one embedding, or of the mean of several."""
        sequence = self._ubm.codebook.sequence(patch_of(embedding))
        logs = self._bank.log_likelihoods(sequence) / len(sequence)
        own = self._ubm.adapted([sequence], self._settings.adaptation).self_score
        return (logs[1:] - logs[0]) / np.sqrt(own * self._self_scores)

    def threshold(self, stranger_rate: float, *, looks: int = VISIT_LOOKS) -> float:
        return self._calibration.threshold(len(self._views), stranger_rate, looks)

    def refutes(self, face: Face, row: int, stranger_rate: float) -> bool:
        scores = self.scores([face])
        if scores[row] >= self.threshold(stranger_rate, looks=1):
            return False
        return bool(scores.argmax() != row or scores[row] < 0)
