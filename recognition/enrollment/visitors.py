"""Enrolling someone after their visit: from what the window's log kept, or from a recording of many."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from recognition.enrollment.views import MAX_VIEWS, Enrollment, check_enough, enrollment_of
from recognition.errors import EnrollmentError
from recognition.face import STATUS_TEXT
from recognition.gallery.gallery import Gallery
from recognition.gallery.memory import MEMORY
from recognition.gallery.names import clean_name
from recognition.gallery.shots import Shot, keep_best
from recognition.gallery.view import View
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.identifier import FaceResult, FrameResult, Identifier
from recognition.tracking.visits import ABSENCE_S
from sensors.frame import DepthFrame

# A time that is read off a player may be this much too early.
TOLERANCE_S = 1.0
# Strict, since a mistake here would enroll a second person.
SAME_VISITOR_RATE = 1e-4


def enroll_from_views(
    recognizer: Recognizer,
    gallery: Gallery,
    name: str,
    views: Sequence[View],
    stranger_rate: float = DEFAULT_STRANGER_RATE,
) -> Enrollment:
    """They are measured anew, since another method may have taken them."""
    name, faces = clean_name(name), [view.measure(recognizer) for view in views]
    kept = [
        Shot.of(view.head, face, recognizer, number)
        for number, (view, face) in enumerate(zip(views, faces, strict=True))
        if face
    ]
    check_enough(recognizer, name, kept, Counter("no usable face" for face in faces if face is None))
    return enrollment_of(recognizer, gallery, name, kept, stranger_rate)


def shots_at(
    recognizer: Recognizer, name: str, frames: Iterable[DepthFrame], at_s: float
) -> tuple[list[Shot], Counter[str]]:
    """As `best_shots`, of whoever is nearest so long after the first frame, for as long as they stay."""
    shots: dict[int, list[Shot]] = defaultdict(list)
    skipped: Counter[str] = Counter()
    kept: list[Shot] = []
    track, seen_s = None, at_s
    for number, time_s, result in _tracked(recognizer, frames, at_s - ABSENCE_S):
        if time_s - seen_s > (TOLERANCE_S if track is None else ABSENCE_S):
            break
        if track is None and time_s >= at_s and result.faces:
            track = result.faces[0].track
            kept = shots[track]
        elif kept and all(seen.track != track for seen in result.faces):
            track = _returning(recognizer, kept, result.faces) or track
        for seen in (seen for seen in result.faces if track in (None, seen.track)):
            if track is not None:
                seen_s = time_s
            if seen.pooled_frames and not seen.face.keyframe:
                shot = Shot.of(result.frame, seen.face, recognizer, number)
                keep_best(shots[seen.track] if track is None else kept, shot, MAX_VIEWS)
            elif seen.face.problem and track is not None:
                skipped[STATUS_TEXT[seen.face.problem].lower()] += 1
    if track is None:
        raise EnrollmentError(f"There is no face at {at_s:g} s; give a time at which '{name}' is in view.")
    check_enough(recognizer, name, kept, skipped)
    return kept, skipped


def _tracked(
    recognizer: Recognizer, frames: Iterable[DepthFrame], from_s: float
) -> Iterator[tuple[int, float, FrameResult]]:
    """With each frame's number, and its time since the first."""
    identifier, start_s = Identifier(recognizer, Gallery(MEMORY)), None
    for number, frame in enumerate(frames):
        start_s = frame.timestamp_s if start_s is None else start_s
        if (time_s := round(frame.timestamp_s - start_s, 3)) >= from_s:
            yield number, time_s, identifier.identify(frame)


def _returning(recognizer: Recognizer, kept: Sequence[Shot], faces: Sequence[FaceResult]) -> int | None:
    """The new track of someone who has looked away or stepped aside."""
    usable = [seen for seen in faces if seen.face.problem is None]
    index = GalleryIndex(recognizer, {"": np.stack([shot.face.embedding for shot in kept])} if usable else {})
    return next((seen.track for seen in usable if index.match([seen.face], SAME_VISITOR_RATE)), None)
