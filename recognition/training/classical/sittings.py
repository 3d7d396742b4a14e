"""The faces on which the classical method is calibrated: of fresh rendered people, and of real ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recognition.classical.matching.calibration import USUAL_VIEWS
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.classical.quality import QualityMeasures
from recognition.training.classical.subjects import Subject
from recognition.training.data.populations import Population
from sensors.frame import DepthFrame
from sensors.opening import SourceOptions, open_source

STILLS, CLIP_FRAMES = 3, 4
# A real person's folder is also taken as video, in runs as long as a track pools.
RUN_FRAMES = 15


@dataclass(frozen=True, eq=False)
class Look:
    """The little of a face that calibration needs."""

    embedding: np.ndarray
    conditions: np.ndarray


@dataclass(frozen=True, eq=False)
class Sitting:
    """One person. They are enrolled on `views`, and again on the first of them alone."""

    views: list[Look]
    stills: list[Look]
    clips: list[list[Look]]
    population: int
    """Only people of one population are compared, since they are the most alike."""

    @property
    def embeddings(self) -> np.ndarray:
        return embeddings_of([*self.views, *self.stills])


def embeddings_of(looks: Sequence[Look]) -> np.ndarray:
    return np.array([look.embedding for look in looks])


def conditions_of(looks: Sequence[Look]) -> np.ndarray:
    """(CONDITIONS,): their mean."""
    return np.array([look.conditions for look in looks]).mean(axis=0)


def rendered_sitting(
    recognizer: ClassicalRecognizer, populations: Sequence[Population], number: int, rng: np.random.Generator
) -> Sitting:
    """One still is from the camera that enrolled the person. The others and the clip are from any."""
    number %= len(populations)
    near = Subject.random([populations[number]], rng)
    elsewhere = [near.elsewhere(rng, far=True) for _ in range(STILLS)]
    *views, first = (shot.frame for shot in near.portraits(USUAL_VIEWS + 1, rng))
    stills = [first, *(subject.clip(1, rng)[0] for subject in elsewhere[1:])]
    clip = looks(recognizer, elsewhere[0].clip(CLIP_FRAMES, rng))
    return Sitting(looks(recognizer, views), looks(recognizer, stills), [clip] * (len(clip) > 1), number)


def real_sitting(recognizer: ClassicalRecognizer, folder: Path, intrinsics: str | None) -> Sitting:
    with open_source(folder, SourceOptions(intrinsics)) as source:
        return sitting_of(looks(recognizer, source))


def sitting_of(seen: list[Look]) -> Sitting:
    """Enrolled on frames that are spread evenly over all, the middle one first."""
    chosen = sorted(
        {(2 * n + 1) * len(seen) // (2 * USUAL_VIEWS) for n in range(USUAL_VIEWS)} & {*range(len(seen))}
    )
    chosen.sort(key=lambda index: abs(2 * index - len(seen)))
    runs = [seen[start : start + RUN_FRAMES] for start in range(0, len(seen), RUN_FRAMES // 3)]
    stills = [look for index, look in enumerate(seen) if index not in chosen]
    return Sitting([seen[index] for index in chosen], stills, runs, population=-1)


def looks(recognizer: ClassicalRecognizer, frames: Iterable[DepthFrame]) -> list[Look]:
    """Of the nearest face in each frame, where it can be judged."""
    seen = []
    for frame in frames:
        found = recognizer.find(frame)
        face = min(found, key=lambda face: face.nose_mm[2], default=None)
        if face and face.problem is None:
            lost_detail = float(recognizer.model.variation.lost_detail(face.embedding))
            seen.append(Look(face.embedding, QualityMeasures.of(frame, found[face], lost_detail).conditions))
    return seen
