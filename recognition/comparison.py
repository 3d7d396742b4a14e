"""Whether two sequences of frames show one person."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from recognition.enrollment.views import NO_FACE, REASON_TEXT, usable_shots
from recognition.face import Evidence, Face
from recognition.gallery.consistency import misfits
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import GalleryIndex
from sensors.frame import DepthFrame

SAME, DIFFERENT, SEVERAL_PEOPLE = "same", "different", "several_people"
_TEXT = REASON_TEXT | {SAME: "same person", DIFFERENT: "different people", SEVERAL_PEOPLE: "several people"}


@dataclass(frozen=True)
class Comparison:
    status: str
    """SAME, DIFFERENT, or why too little was seen to decide."""
    score: float | None = None
    """None, as is the threshold, if the faces were not fit to score."""
    threshold: float | None = None
    lacking: int | None = field(default=None, compare=False)
    """0 or 1: the source that showed too little, if one did."""

    @property
    def same(self) -> bool | None:
        return {SAME: True, DIFFERENT: False}.get(self.status)

    @property
    def label(self) -> str:
        """The status in plain words."""
        return _TEXT[self.status]


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two sources: the faces that enrollment would keep of it, or why there are none."""

    recognizer: Recognizer
    faces: tuple[Face, ...] = ()
    problem: str | None = None

    @classmethod
    def of(cls, recognizer: Recognizer, frames: Iterable[DepthFrame]) -> "Side":
        kept, reasons = usable_shots(recognizer, frames)
        if not kept:
            # The empty frames of a recording say less than any that show why its face is unusable.
            reason = max(reasons, key=lambda one: (one != NO_FACE, reasons[one]), default=NO_FACE)
            return cls(recognizer, problem=str(reason))
        faces = tuple(shot.face for shot in kept)
        if misfits(recognizer, [shot.view for shot in kept], (), faces):
            return cls(recognizer, problem=SEVERAL_PEOPLE)
        return cls(recognizer, faces)

    @property
    def best(self) -> Face:
        return max(self.faces, key=lambda face: face.quality)

    @cached_property
    def evidence(self) -> Evidence:
        return self.recognizer.pool(self.faces)

    @cached_property
    def gallery(self) -> GalleryIndex:
        return GalleryIndex(self.recognizer, {"": np.stack([face.embedding for face in self.faces])})

    @property
    def clarity(self) -> tuple[float, list[bytes]]:
        """Orders any two sides. The embeddings only break a tie."""
        return self.evidence.information, [face.embedding.tobytes() for face in self.faces]


def compare_sides(first: Side, second: Side, stranger_rate: float) -> Comparison:
    """Whichever side is clearer is a gallery of one, in which the other is identified."""
    sides, recognizer = (first, second), first.recognizer
    if problems := [(side.problem, place) for place, side in enumerate(sides) if side.problem]:
        problem, place = min(problems)
        return Comparison(problem, lacking=place)
    probe, enrolled = sorted(sides, key=lambda side: side.clarity)
    place = sides.index(probe)
    if enrolled.evidence.information < recognizer.sufficiency.min_enrolled:
        return Comparison(probe.best.limit.value, lacking=place)
    (match,), threshold = enrolled.gallery.rank(probe.evidence), enrolled.gallery.threshold(stranger_rate)
    assert threshold is not None
    if match.score >= threshold:
        return Comparison(SAME, match.score, threshold)
    if enrolled.gallery.rules_out(probe.evidence, [match], threshold):
        return Comparison(DIFFERENT, match.score, threshold)
    return Comparison(probe.best.limit.value, match.score, threshold, place)
