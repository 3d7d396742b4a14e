"""Choosing the views of a person that go into the gallery."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from recognition.errors import EnrollmentError
from recognition.face import STATUS_TEXT, Face, Reconstruction
from recognition.gallery.gallery import Gallery
from recognition.gallery.names import clean_name
from recognition.gallery.view import View
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer, checked_frame, checked_stranger_rate
from recognition.scoring.gallery_index import GalleryIndex
from recognition.scoring.pooling import cosine_similarity
from sensors.frame import DepthFrame

MAX_VIEWS = 20
POSE_BIN_DEG = 12
NO_FACE, SEVERAL_FACES = "no face", "several faces"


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
    skipped: Counter[str] = field(default_factory=Counter)
    """How many frames were unusable, by reason."""

    def save(self, gallery: Gallery) -> int:
        """Returns how many of the views were new."""
        return gallery.add(self.name, self.views, self.normalized_mm)


def enrollment_of(
    recognizer: Recognizer,
    gallery: Gallery,
    name: str,
    kept: Sequence[tuple[View, Face]],
    stranger_rate: float,
) -> Enrollment:
    """Fuse the kept views and compare them with everyone who is enrolled."""
    views, faces = zip(*kept, strict=True)
    others = gallery.embeddings(recognizer)
    earlier = others.pop(gallery.stored_name(name) or name, None)
    duplicate = GalleryIndex(recognizer, others).match(faces, stranger_rate)
    warnings = []
    if duplicate:
        warnings.append(f"This face resembles '{duplicate.name}', who is already enrolled.")
    if earlier is not None and not GalleryIndex(recognizer, {name: earlier}).match(faces, stranger_rate):
        warnings.append(f"This face does not match the earlier views of '{name}'; is it the same person?")
    best = max(faces, key=lambda face: face.quality)
    if any(cosine_similarity(face.signature, best.signature) < recognizer.change_score for face in faces):
        warnings.append(f"The views of '{name}' differ widely; do they all show the same person?")
    return Enrollment(
        name, views, *recognizer.fuse(faces), duplicate.name if duplicate else None, tuple(warnings)
    )


def enroll_from_frames(
    recognizer: Recognizer,
    gallery: Gallery,
    name: str,
    frames: Iterable[DepthFrame],
    stranger_rate: float = DEFAULT_STRANGER_RATE,
) -> Enrollment:
    """Take all the frames for one person, and keep the best of them over the widest range of poses."""
    name, stranger_rate = clean_name(name), checked_stranger_rate(stranger_rate)
    kept: list[tuple[View, Face]] = []
    skipped: Counter[str] = Counter()
    for frame in map(checked_frame, frames):
        faces = recognizer.analyze(frame)
        if len(faces) != 1:
            skipped[SEVERAL_FACES if faces else NO_FACE] += 1
        elif faces[0].problem is not None:
            skipped[STATUS_TEXT[faces[0].problem].lower()] += 1
        else:
            kept.append((View.of(frame, faces[0], recognizer.version), faces[0]))
            if len(kept) > MAX_VIEWS:
                _drop_most_redundant(kept)
    if not kept:
        raise EnrollmentError(
            f"No usable frame of '{name}' ({describe_skipped(skipped) or 'none was read'}); give frames of "
            "one person, near the camera and facing it, and check their intrinsics and depth unit."
        )
    enrollment = enrollment_of(recognizer, gallery, name, kept, stranger_rate)
    enrollment.skipped.update(skipped)
    return enrollment


def describe_skipped(skipped: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in skipped.most_common())


def _drop_most_redundant(kept: list[tuple[View, Face]]) -> None:
    """Drop the worst view of the pose that has the most."""
    bins = [(round(f.pose.yaw_deg / POSE_BIN_DEG), round(f.pose.pitch_deg / POSE_BIN_DEG)) for _, f in kept]
    crowd = Counter(bins)
    del kept[max(range(len(kept)), key=lambda index: (crowd[bins[index]], -kept[index][1].quality))]
