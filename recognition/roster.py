"""Named people, ready to be compared with a face."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recognition.recognizer import Recognizer


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


class Roster:
    def __init__(self, recognizer: Recognizer, people: Mapping[str, np.ndarray]) -> None:
        self._names = list(people)
        self._matcher = recognizer.matcher(list(people.values())) if people else None

    def rank(self, embedding: np.ndarray, top: int = 1) -> tuple[Candidate, ...]:
        """The people most like an embedding or a pooled mean, best first."""
        if self._matcher is None:
            return ()
        scores = self._matcher.scores(embedding)
        return tuple(Candidate(self._names[i], float(scores[i])) for i in np.argsort(-scores)[:top])

    def threshold(self, stranger_rate: float) -> float | None:
        """None while there is nobody to compare with."""
        return None if self._matcher is None else float(self._matcher.threshold(stranger_rate))

    def match(self, embedding: np.ndarray, stranger_rate: float) -> Candidate | None:
        """The best candidate, if good enough to be named."""
        threshold = self.threshold(stranger_rate)
        if threshold is None:
            return None
        (best,) = self.rank(embedding)
        return best if best.score >= threshold else None
