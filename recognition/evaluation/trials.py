"""Single frames of known people, each judged as its owner and as a stranger."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from recognition.enrollment.views import NO_FACE
from recognition.evaluation.reconstruction_error import TrueFace
from recognition.face import Face
from recognition.gallery.gallery import Gallery
from recognition.parallel import AHEAD
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.identifier import FaceResult, Identifier
from sensors.frame import DepthFrame

SCORED = "scored"
"""The status of a usable face under a scorer that gives no names."""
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
    """The nearest face's Status, NO_FACE or SCORED."""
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
    naming_tries: int = 1
    """0 for a scorer that has no threshold, and so gives no names."""
    errors_mm: Sequence[float] = ()
    """`TrueFace.errors_mm` of the neutral reconstruction, if that and a true face exist."""
    by_cosine: "Trial | None" = None
    """The same probe, scored by the cosine of its features."""

    @property
    def rank(self) -> float:
        """1 if the person's own score is the best; a tie counts against them."""
        if self.genuine_score == -math.inf:
            return math.inf
        return 1 + int((self.impostor_scores >= self.genuine_score).sum())


class TrialRunner:
    """Threads may share one. It is fastest when probes come person by person, in the gallery's order."""

    def __init__(
        self,
        recognizer: Recognizer,
        gallery: Gallery,
        stranger_rate: float = DEFAULT_STRANGER_RATE,
        features: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """Given everyone's `features`, of unit length, it scores by cosine too."""
        self._recognizer, self._stranger_rate = recognizer, stranger_rate
        self._people = gallery.embeddings(recognizer)
        self.names = list(self._people)
        self._rows = {name: row for row, name in enumerate(self.names)}
        self.left_out_together = math.ceil(len(self.names) / MAX_REDUCED_GALLERIES)
        self._identifier = Identifier(recognizer, gallery, stranger_rate, top=len(self.names) or 1)
        self._index = lru_cache(SINGLE_GALLERIES + 4)(self._make_index)
        self._features = None if features is None else np.array([features[name] for name in self.names])
        self._true_face = lru_cache(AHEAD)(TrueFace)

    def trial(self, person: str, condition: str, frame: DepthFrame, truth: Path | None = None) -> Trial:
        """The frame on its own. Of several faces, the nearest is taken for the person."""
        seen = next(iter(self._identifier.for_another_sequence().identify(frame).faces), None)
        blank = Trial(person, condition, frame.origin, NO_FACE, 0, 0, naming_tries=0)
        if seen and truth and (fit := seen.face.reconstruction).shape.size:
            blank = replace(blank, errors_mm=self._true_face(truth).errors_mm(fit.neutral_vertices_mm))
        return replace(self._by_matcher(blank, seen), by_cosine=self._by_cosine(blank, seen))

    def _by_matcher(self, trial: Trial, seen: FaceResult | None) -> Trial:
        rest, singles = self._rest(trial.person), self._single_galleries(trial.person)
        trial = replace(
            trial, naming_tries=1, left_out_tries=int(bool(rest)), single_gallery_tries=len(singles)
        )
        if seen is None:
            return trial
        scores = {candidate.name: candidate.score for candidate in seen.candidates}
        return replace(
            self._scored(trial, np.array([scores[name] for name in self.names])),
            status=seen.status.value,
            name=seen.name,
            named_when_left_out=self._is_named(seen.face, rest),
            named_in_single_galleries=sum(self._is_named(seen.face, (other,)) for other in singles),
        )

    def _by_cosine(self, trial: Trial, seen: FaceResult | None) -> Trial | None:
        if self._features is None:
            return None
        if seen is None:
            return trial
        scored = self._scored(trial, self._features @ seen.face.features)
        return replace(scored, status=str(seen.face.problem or SCORED))

    def _scored(self, trial: Trial, scores: np.ndarray) -> Trial:
        """`scores` are in the gallery's order."""
        best, scores = self.names[scores.argmax()], scores.astype(np.float32)
        if (own := self._rows.get(trial.person)) is None:
            return replace(trial, best=best, impostor_scores=scores)
        return replace(
            trial, best=best, genuine_score=float(scores[own]), impostor_scores=np.delete(scores, own)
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
