"""Following faces as they change: which visits add a view, and how such views count."""

import logging
import math
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from recognition.errors import ArgumentError, GalleryError
from recognition.face import Evidence, Face
from recognition.gallery.gallery import Gallery
from recognition.gallery.shots import Shot
from recognition.gallery.view import View, is_classical
from recognition.recognizer import Recognizer
from recognition.scoring.gallery_index import Candidate, GalleryIndex

# The enrolled views must name the face at this stranger rate. Learned ones have no say in that, so no chain
# of small steps leads away from the person who enrolled.
ANCHOR_RATE = 1e-4
# Likeness is a face's score against the nearest stored look, as a share of its score against itself. A face
# changes in small steps, whereas even a relative who scores well is a jump, and seldom reaches a half.
MIN_LIKENESS = 0.55
# An unchanged face mostly reaches this, and brings nothing new.
USUAL_LIKENESS = 0.8
# Fewer frames may be a fluke.
MIN_SHOTS = 3
# In nats. A second look is a second chance for a stranger.
LEARNED_LOOK_PENALTY = math.log(2)
_log = logging.getLogger(__name__)


class LearnedIndex(GalleryIndex):
    """A person's learned views are a look of their own, and the better look counts.

    Averaged with the enrolled views, they would blur those and lag far behind the face.
    """

    def __init__(
        self, recognizer: Recognizer, enrolled: Mapping[str, np.ndarray], learned: Mapping[str, np.ndarray]
    ) -> None:
        super().__init__(recognizer, enrolled)
        # Everyone is in it, since scores adapt to the gallery's population.
        latest = {name: learned.get(name, views) for name, views in enrolled.items()} if learned else {}
        self._latest = GalleryIndex(recognizer, latest)

    def rank(self, probe: Evidence, top: int = 1) -> tuple[Candidate, ...]:
        scores = {one.name: one.score for one in super().rank(probe, top)}
        for one in self._latest.rank(probe, top):
            scores[one.name] = max(one.score - LEARNED_LOOK_PENALTY, scores.get(one.name, -math.inf))
        ranked = sorted(scores.items(), key=lambda item: -item[1])
        return tuple(Candidate(*item) for item in ranked[:top])


def check_can_learn(recognizer: Recognizer) -> None:
    if is_classical(recognizer):
        raise ArgumentError("Only the deep method tells relatives apart well enough to learn; choose that.")


def learn(
    recognizer: Recognizer, gallery: Gallery, name: str, seen_at: datetime, shots: Sequence[Shot]
) -> None:
    """After a named visit. A gallery that cannot be written does not end the watch."""
    try:
        gallery.note_visit(name, seen_at, _worth_learning(recognizer, gallery, name, shots))
    except GalleryError as error:
        _log.warning("Nothing was learned from a visit: %s", error)


def _worth_learning(
    recognizer: Recognizer, gallery: Gallery, name: str, shots: Sequence[Shot]
) -> View | None:
    if len(shots) < MIN_SHOTS or is_classical(recognizer):
        return None
    if not (enrolled := gallery.embeddings(recognizer, [name])):
        return None
    anchor = GalleryIndex(recognizer, enrolled)
    looks = [*enrolled.values(), *gallery.learned_embeddings(recognizer, [name]).values()]

    def likeness(faces: Sequence[Face]) -> float:
        if not anchor.match(faces, ANCHOR_RATE):
            return 0.0
        probe, itself = recognizer.pool(faces), np.stack([face.embedding for face in faces])
        own, *stored = (recognizer.matcher([views]).scores(probe)[0] for views in (itself, *looks))
        return float(max(stored) / own) if own > 0 else 0.0

    # The view must pass by itself too, since a visit is joined by name and so may hold a look-alike's frames.
    best = max(shots, key=lambda shot: shot.face.quality)
    is_new = MIN_LIKENESS <= likeness([shot.face for shot in shots]) < USUAL_LIKENESS
    return best.view if is_new and likeness([best.face]) >= MIN_LIKENESS else None
