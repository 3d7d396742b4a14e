"""The gallery index: the enrolled people by name, ready to be ranked against a face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recognition.face import Face
from recognition.recognizer import Recognizer


@dataclass(frozen=True)
class Candidate:
    name: str
    score: float


class GalleryIndex:
    def __init__(self, recognizer: Recognizer, people: Mapping[str, np.ndarray]) -> None:
        self._names = list(people)
        self._rows = {name: row for row, name in enumerate(people)}
        self._matcher = recognizer.matcher(list(people.values())) if people else None

    def rank(self, faces: Sequence[Face], top: int = 1) -> tuple[Candidate, ...]:
        """The people most like these frames of one face, best first."""
        if self._matcher is None:
            return ()
        scores = self._matcher.scores(faces)
        best = np.argpartition(-scores, top)[:top] if top < len(scores) else range(len(scores))
        ranked = sorted(best, key=lambda row: (-scores[row], row))
        return tuple(Candidate(self._names[row], float(scores[row])) for row in ranked)

    def refutes(self, face: Face, name: str, stranger_rate: float) -> bool:
        """Whether one frame speaks against a name. Nothing speaks against someone who is not enrolled."""
        if self._matcher is None or name not in self._rows:
            return False
        return self._matcher.refutes(face, self._rows[name], stranger_rate)

    def threshold(self, stranger_rate: float, looks: int = 1) -> float | None:
        """None while there is nobody to compare with."""
        return None if self._matcher is None else float(self._matcher.threshold(stranger_rate, looks=looks))

    def accepts(self, candidate: Candidate, stranger_rate: float, looks: int = 1) -> bool:
        threshold = self.threshold(stranger_rate, looks)
        return threshold is not None and candidate.score >= threshold

    def match(self, faces: Sequence[Face], stranger_rate: float) -> Candidate | None:
        """The best candidate, if good enough to be named on a single look."""
        return next((best for best in self.rank(faces) if self.accepts(best, stranger_rate)), None)
