"""The gallery index: the enrolled people by name, ready to be ranked against a face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recognition.face import Evidence, Face
from recognition.recognizer import Recognizer


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


class GalleryIndex:
    def __init__(self, recognizer: Recognizer, people: Mapping[str, np.ndarray]) -> None:
        self._recognizer, self._names = recognizer, list(people)
        self._matcher = recognizer.matcher(list(people.values())) if people else None

    def rank(self, probe: Evidence, top: int = 1) -> tuple[Candidate, ...]:
        """The people most like the probe, best first."""
        if self._matcher is None:
            return ()
        scores = self._matcher.scores(probe, top)
        best = np.argpartition(-scores, top)[:top] if top < len(scores) else range(len(scores))
        ranked = sorted(best, key=lambda row: (-scores[row], row))
        return tuple(Candidate(self._names[row], float(scores[row])) for row in ranked)

    def threshold(self, stranger_rate: float, attempts: int = 1) -> float | None:
        """None while there is nobody to compare with."""
        return float(self._matcher.threshold(stranger_rate, attempts=attempts)) if self._matcher else None

    def accepts(self, candidate: Candidate, stranger_rate: float, attempts: int = 1) -> bool:
        threshold = self.threshold(stranger_rate, attempts)
        return threshold is not None and candidate.score >= threshold

    def rules_out(self, probe: Evidence, ranked: Sequence[Candidate], threshold: float | None) -> bool:
        """Whether a probe that got no name is nobody here, rather than too poor to tell."""
        if self._matcher is None or threshold is None:
            return True
        return self._matcher.rules_out(probe, ranked[0].score, threshold)

    def match(self, faces: Sequence[Face], stranger_rate: float) -> Candidate | None:
        """The best candidate for frames of one face, if good enough to be named at the first attempt."""
        ranked = self.rank(self._recognizer.pool(faces))
        return next((best for best in ranked if self.accepts(best, stranger_rate)), None)
