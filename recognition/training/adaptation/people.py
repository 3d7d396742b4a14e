"""The user's people: a sample of each one's frames, and what a bundle measures in them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from recognition.enrollment.person_folders import sources_in
from recognition.face import Face
from recognition.gallery.view import SAME_NOSE_MM, View
from recognition.recognizer import Recognizer
from recognition.tracking.mounting import Mounting
from sensors.frame import DepthFrame

MIN_FRAMES, MAX_FRAMES = 4, 60
"""Of one person."""
_ALL_FRAMES = 6000
"""Many people give fewer frames each, so that time and memory grow slowly."""


@dataclass(frozen=True, eq=False)
class MeasuredPerson:
    views: Sequence[View]
    """The first is the best, and enrolls the person."""
    faces: Sequence[Face | None]
    """One for each view."""

    @property
    def usable(self) -> list[tuple[View, Face]]:
        pairs = zip(self.views, self.faces, strict=True)
        return [(view, face) for view, face in pairs if face and face.problem is None]

    @property
    def embeddings(self) -> np.ndarray:
        return np.array([face.embedding for _, face in self.usable])

    def measured_by(self, recognizer: Recognizer) -> "MeasuredPerson":
        return MeasuredPerson(self.views, [_face_in(view, recognizer) for view in self.views])


def read_people(
    folders: Mapping[str, Path], read: Callable[[Iterable[str]], Iterable[DepthFrame]], recognizer: Recognizer
) -> dict[str, MeasuredPerson]:
    """The nearest face of a frame is taken for the person. Frames without one are left out."""
    most = int(np.clip(_ALL_FRAMES // max(len(folders), 1), 2 * MIN_FRAMES, MAX_FRAMES))
    people = {}
    for name, folder in tqdm(folders.items(), "Reading", unit="person", disable=None, leave=False):
        frames = _evenly(read(sources_in(str(folder))), most)
        upright = map(Mounting(recognizer).analyze, frames)
        seen = [(frame, faces[0]) for frame, faces in upright if faces]
        seen.sort(key=lambda pair: (pair[1].problem is not None, -pair[1].quality))
        views = [View.of(frame, face, recognizer.version) for frame, face in seen]
        people[name] = MeasuredPerson(views, [face for _, face in seen])
    return people


def _evenly(frames: Iterable[DepthFrame], most: int) -> list[DepthFrame]:
    """At most so many, spread over a sequence of unknown length."""
    kept: list[DepthFrame] = []
    stride = 1
    for index, frame in enumerate(frames):
        if index % stride == 0:
            kept.append(frame)
        if len(kept) > 2 * most:
            kept, stride = kept[::2], 2 * stride
    return [kept[index] for index in np.linspace(0, len(kept) - 1, min(most, len(kept))).round().astype(int)]


def _face_in(view: View, recognizer: Recognizer) -> Face | None:
    faces = recognizer.analyze(view.head)
    return next((face for face in faces if math.dist(face.nose_mm, view.nose_mm) < SAME_NOSE_MM), None)
