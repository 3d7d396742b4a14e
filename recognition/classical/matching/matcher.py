"""Scores a face with each person's HMM."""

from collections.abc import Sequence

import numpy as np

from recognition.classical.features.compensation import Compensation
from recognition.classical.matching.calibration import Calibration
from recognition.classical.matching.p2dhmm import HmmBank
from recognition.classical.matching.ubm import AdaptedHmm, Ubm
from recognition.face import Face
from recognition.recognizer import VISIT_LOOKS
from recognition.scoring.pooling import pooled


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
    ) -> None:
        self._codebook, self._compensation = ubm.codebook, compensation
        self._views, self._calibration = np.array(views), calibration
        self._bank = HmmBank([ubm.hmm, *(person.hmm for person in people)])
        self._offsets = np.array([person.offset for person in people])
        self._scales = np.array([person.scale for person in people])
        self._last: tuple[tuple[Face, ...], np.ndarray] = (), np.empty(0)

    def scores(self, faces: Sequence[Face]) -> np.ndarray:
        """Frames are pooled on the aligned surface, where noise averages out, before they become words."""
        # The first frame of a track is scored twice, alone and as the track's template.
        if (frames := tuple(faces)) != self._last[0]:
            similarities = self.similarities(pooled(faces, [face.signature for face in faces]))
            self._last = (
                frames,
                self._calibration.log_likelihood_ratios(similarities, self._views, len(faces)),
            )
        return self._last[1]

    def similarities(self, signature: np.ndarray) -> np.ndarray:
        """(people,) of one signature, or of the mean of several."""
        sequence = self._codebook.sequence(self._compensation.patch(signature))
        logs = self._bank.log_likelihoods(sequence) / len(sequence)
        return (logs[1:] - logs[0] - self._offsets) / (self._scales * self._compensation.spread(signature))

    def threshold(self, stranger_rate: float, *, looks: int = VISIT_LOOKS) -> float:
        return self._calibration.threshold(len(self._views), stranger_rate, looks)

    def refutes(self, face: Face, row: int, stranger_rate: float) -> bool:
        scores = self.scores([face])
        if scores[row] >= self.threshold(stranger_rate, looks=1):
            return False
        return bool(scores.argmax() != row or scores[row] < 0)
