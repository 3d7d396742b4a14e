"""Choosing the views of a person that go into the gallery."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from recognition.enrollment.look_alikes import look_alike_warning, look_alikes
from recognition.errors import EnrollmentError, MixedPeopleError
from recognition.face import STATUS_TEXT, Face, Reconstruction, Status
from recognition.gallery.consistency import misfits
from recognition.gallery.gallery import Gallery
from recognition.gallery.names import clean_name, listed
from recognition.gallery.shots import Shot, keep_best
from recognition.gallery.view import View
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer, checked_frame, checked_stranger_rate
from recognition.scoring.gallery_index import GalleryIndex
from recognition.tracking.mounting import Mounting
from sensors.frame import DepthFrame
from sensors.geometry.near_limit import has_near_limit_hole

MAX_VIEWS = 20
NO_FACE, SEVERAL_FACES = "no_face", "several_faces"
REASON_TEXT: dict[str, str] = {
    NO_FACE: "no face",
    SEVERAL_FACES: "several faces",
    **{status: text.lower() for status, text in STATUS_TEXT.items()},
}

Embeddings = Mapping[str, np.ndarray]
"""As `Gallery.embeddings` gives them."""


@dataclass(frozen=True, eq=False)
class Enrollment:
    """A person who is ready to be stored. Nothing reaches the gallery before `save`."""

    name: str
    views: tuple[View, ...]
    reconstruction: Reconstruction
    """The fused and frontal 3D face."""
    normalized_mm: np.ndarray
    resembles: str | None
    """Someone else in the gallery whom this face would be taken for."""
    warnings: tuple[str, ...]
    """Sentences fit to show, the one about `resembles` included."""
    conflict: str | None = None
    """A sentence that says which frames show two different people, if they do."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many frames were unusable, by reason."""
    recognizer: Recognizer | None = field(default=None, repr=False)
    """For `save` to check again, since someone else may have been given the name meanwhile."""
    features: np.ndarray = field(kw_only=True, repr=False)
    """(K,) of unit length: the mean of the views' `Face.features`."""

    def save(self, gallery: Gallery, force: bool = False) -> int:
        """Returns how many of the views were new. A `conflict` is refused, unless forced."""
        if self.conflict and not force:
            raise MixedPeopleError(
                f"{self.conflict} Nothing was stored; mend that, or force it.", option="force"
            )
        return gallery.add(self.name, self.views, self.normalized_mm, force, self.recognizer)


def enrollment_of(
    recognizer: Recognizer,
    gallery: Gallery,
    name: str,
    kept: Sequence[Shot],
    stranger_rate: float,
    enrolled: Embeddings | None = None,
) -> Enrollment:
    """Fuse the kept views and compare them with each other and with everyone who is enrolled."""
    faces = [shot.face for shot in kept]
    others = gallery.embeddings(recognizer) if enrolled is None else enrolled
    stored, resembles = gallery.stored_name(name), None
    if others:
        newcomer = {stored or name: recognizer.pool(faces)}
        resembles = look_alikes(recognizer, others, newcomer, stranger_rate).get(stored or name)
    conflict = _conflict(recognizer, name, kept, gallery.views(stored) if stored else ())
    warnings = [look_alike_warning(name, resembles)] if resembles else []
    if not conflict:
        earlier = gallery.embeddings(recognizer, [stored]).get(stored) if stored else None
        warnings += _doubts(recognizer, name, faces, earlier, stranger_rate)
    views, features = tuple(shot.view for shot in kept), np.mean([face.features for face in faces], axis=0)
    return Enrollment(
        name,
        views,
        *recognizer.fuse(faces),
        resembles,
        tuple(warnings),
        conflict,
        recognizer=recognizer,
        features=features / np.linalg.norm(features),
    )


def _conflict(recognizer: Recognizer, name: str, kept: Sequence[Shot], earlier: Sequence[View]) -> str | None:
    odd = misfits(recognizer, [shot.view for shot in kept], earlier, [shot.face for shot in kept])
    few = listed(kept[index].origin for index in odd)
    rest = listed(shot.origin for index, shot in enumerate(kept) if index not in odd)
    if odd and rest:
        return f"The frames for '{name}' show two different people: one in {rest}, and another in {few}."
    return f"The person in {few} is not the one who is enrolled as '{name}'." if odd else None


def _doubts(
    recognizer: Recognizer, name: str, faces: Sequence[Face], earlier: np.ndarray | None, stranger_rate: float
) -> Iterator[str]:
    if earlier is not None and not GalleryIndex(recognizer, {name: earlier}).match(faces, stranger_rate):
        yield f"This face does not match the earlier views of '{name}'; is it the same person?"
    best = max(faces, key=lambda face: face.quality)
    alike = (best.evidence.same_person_llr(face.evidence) for face in faces if face.cover is best.cover)
    if min(alike) < recognizer.tracking.min_genuine_llr:
        yield f"The views of '{name}' differ widely; do they all show the same person?"


def enroll_from_frames(
    recognizer: Recognizer,
    gallery: Gallery,
    name: str,
    frames: Iterable[DepthFrame],
    stranger_rate: float = DEFAULT_STRANGER_RATE,
    enrolled: Embeddings | None = None,
) -> Enrollment:
    """Take all the frames for one person, and keep the best of them over the widest range of poses.

    Look-alikes are sought among `enrolled`, which spares a batch reading the gallery for each person.
    """
    name, stranger_rate = clean_name(name), checked_stranger_rate(stranger_rate)
    kept, skipped = best_shots(recognizer, name, frames)
    enrollment = enrollment_of(recognizer, gallery, name, kept, stranger_rate, enrolled)
    enrollment.skipped.update(skipped)
    return enrollment


def best_shots(
    recognizer: Recognizer, name: str, frames: Iterable[DepthFrame]
) -> tuple[list[Shot], Counter[str]]:
    """As `usable_shots`, with the reasons in words. Too little to enroll from is refused."""
    kept, reasons = usable_shots(recognizer, frames)
    skipped = Counter({REASON_TEXT[reason]: count for reason, count in reasons.items()})
    check_enough(recognizer, name, kept, skipped)
    return kept, skipped


def usable_shots(recognizer: Recognizer, frames: Iterable[DepthFrame]) -> tuple[list[Shot], Counter[str]]:
    """The best, and how many frames were unusable, by the keys of REASON_TEXT."""
    kept: list[Shot] = []
    reasons: Counter[str] = Counter()
    for number, (frame, faces) in enumerate(map(Mounting(recognizer).analyze, map(checked_frame, frames))):
        if all(face.problem for face in faces) and has_near_limit_hole(frame):
            reasons[Status.TOO_CLOSE] += 1
        elif len(faces) != 1:
            reasons[SEVERAL_FACES if faces else NO_FACE] += 1
        elif faces[0].problem is not None:
            reasons[faces[0].problem] += 1
        else:
            keep_best(kept, Shot.of(frame, faces[0], recognizer, number), MAX_VIEWS)
    return kept, reasons


def check_enough(recognizer: Recognizer, name: str, kept: Sequence[Shot], skipped: Counter[str]) -> None:
    if (
        kept
        and recognizer.pool([shot.face for shot in kept]).information < recognizer.sufficiency.min_enrolled
    ):
        skipped.update(STATUS_TEXT[shot.face.limit].lower() for shot in kept)
        kept = []
    if not kept:
        raise EnrollmentError(
            f"No usable frame of '{name}' ({describe_skipped(skipped) or 'none was read'}); give frames of "
            "one person, near the camera and facing it, and check their intrinsics and depth unit."
        )


def describe_skipped(skipped: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in skipped.most_common())
