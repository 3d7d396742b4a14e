"""Single frames of known people, each judged as its owner and as a stranger."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from recognition.face import Face
from recognition.gallery.gallery import Gallery
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.identifier import Identifier
from sensors.frame import DepthFrame

NO_FACE = "no_face"
# A matcher takes time to make for every person in it, so a large gallery leaves several out at once.
MAX_REDUCED_GALLERIES = 50
# Each probe is also tried against this many galleries that hold a single other person.
SINGLE_GALLERIES = 8


@dataclass(frozen=True, eq=False)
class Trial:
    person: str
    condition: str
    origin: str
    status: str
    """The nearest face's Status, or NO_FACE."""
    left_out_tries: int
    """1, or 0 if there is nobody else to enroll."""
    single_gallery_tries: int
    name: str | None = None
    best: str | None = None
    genuine_score: float = -math.inf
    """Minus infinity if no face was found or the person is not enrolled."""
    impostor_scores: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    """In the gallery's order."""
    named_when_left_out: bool = False
    named_in_single_galleries: int = 0

    @property
    def rank(self) -> float:
        """1 if the person's own score is the best; a tie counts against them."""
        if self.genuine_score == -math.inf:
            return math.inf
        return 1 + int((self.impostor_scores >= self.genuine_score).sum())


class TrialRunner:
    """Threads may share one. It is fastest when probes come person by person, in the gallery's order."""

    def __init__(
        self, recognizer: Recognizer, gallery: Gallery, stranger_rate: float = DEFAULT_STRANGER_RATE
    ) -> None:
        self._recognizer, self._stranger_rate = recognizer, stranger_rate
        self._people = gallery.embeddings(recognizer)
        self.names = list(self._people)
        self._rows = {name: row for row, name in enumerate(self.names)}
        self.left_out_together = math.ceil(len(self.names) / MAX_REDUCED_GALLERIES)
        self._identifier = Identifier(recognizer, gallery, stranger_rate, top=len(self.names) or 1)
        self._index = lru_cache(SINGLE_GALLERIES + 4)(self._make_index)

    def trial(self, person: str, condition: str, frame: DepthFrame) -> Trial:
        """The frame on its own. Of several faces, the nearest is taken for the person."""
        faces = self._identifier.for_another_sequence().identify(frame).faces
        rest, singles = self._rest(person), self._single_galleries(person)
        tries = int(bool(rest)), len(singles)
        if not faces:
            return Trial(person, condition, frame.origin, NO_FACE, *tries)
        seen = faces[0]
        scores = {candidate.name: candidate.score for candidate in seen.candidates}
        genuine_score = scores.pop(person, -math.inf)
        return Trial(
            person,
            condition,
            frame.origin,
            seen.status.value,
            *tries,
            seen.name,
            seen.candidates[0].name,
            float(np.float32(genuine_score)),
            np.array([scores[name] for name in self.names if name != person], np.float32),
            self._is_named(seen.face, rest),
            sum(self._is_named(seen.face, (other,)) for other in singles),
        )

    def _rest(self, person: str) -> tuple[str, ...]:
        """The gallery without this person."""
        if person not in self._rows:
            return tuple(self.names)
        first = self._rows[person] // self.left_out_together * self.left_out_together
        return (*self.names[:first], *self.names[first + self.left_out_together :])

    def _single_galleries(self, person: str) -> list[str]:
        row = self._rows.get(person)
        others = self.names if row is None else self.names[row + 1 :] + self.names[:row]
        return others[:SINGLE_GALLERIES]

    def _is_named(self, face: Face, names: tuple[str, ...]) -> bool:
        return face.problem is None and self._index(names).match([face], self._stranger_rate) is not None

    def _make_index(self, names: Sequence[str]) -> GalleryIndex:
        return GalleryIndex(self._recognizer, {name: self._people[name] for name in names})
