"""Fits the classical method's thresholds, on people whom its model has not seen."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.stats import norm
from tqdm import trange

from recognition.classical.matching.thresholds import Calibration
from recognition.classical.pipeline import ClassicalRecognizer
from recognition.face import Face
from recognition.models.parts import Part
from recognition.scoring.pooling import cosine_similarity, pooled
from recognition.training.classical.subjects import Subject
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError
from sensors.frame import DepthFrame
from sensors.opening import SourceOptions, open_source

# The part of the impostors' scores, in sigmas of a normal distribution, to which the tail is fitted.
_TAIL_SIGMAS = np.linspace(1.5, 3, 7)
# Finding and scoring faces needs no threshold, so the recognizer runs on these until they are fitted.
_UNFITTED = Calibration((0, 0), (0, 0), 0, 0)


@dataclass(frozen=True)
class ThresholdTraining:
    rendered_people: int = 300
    frames_each: int = 6
    views: int = 5
    """Each person is enrolled on up to this many of their frames."""
    same_person_misses: float = 0.1
    """The share of one person's frames that may fall below `same_person_similarity`."""
    change_misses: float = 0.005
    """The share of the pairs of one person's frames that may fall below `change_similarity`."""


def fit_thresholds(recipe: Recipe, training: ThresholdTraining = ThresholdTraining()) -> None:
    """Without real people, the rendered tail stands in for theirs."""
    recognizer = ClassicalRecognizer(recipe.bundle, calibration=_UNFITTED)
    rng = np.random.default_rng([recipe.seed, *b"classical thresholds"])
    subjects = (
        Subject.random(recipe.populations, rng)
        for _ in trange(recipe.scaled(training.rendered_people), desc="thresholds")
    )
    frames = ((shot.frame for shot in subject.portraits(training.frames_each, rng)) for subject in subjects)
    rendered = _usable_faces(recognizer, frames, "the rendered people", "raise --budget")
    real = []
    if recipe.real_people is not None:
        folders = sorted(path for path in recipe.real_people.iterdir() if path.is_dir())
        read = (_frames_in(folder, recipe.intrinsics) for folder in folders)
        real = _usable_faces(recognizer, read, str(recipe.real_people), "check --intrinsics")
    rendered_tail = fitted_tail(_impostor_scores(recognizer, rendered, training.views))
    real_tail = fitted_tail(_impostor_scores(recognizer, real, training.views)) if real else rendered_tail
    calibration = Calibration(real_tail, rendered_tail, *_similarity_thresholds(rendered, training))
    with recipe.writing(Part.CLASSICAL_THRESHOLDS, real_people=len(real), settings=asdict(training)) as file:
        calibration.save(file)


def fitted_tail(impostor_scores: np.ndarray) -> tuple[float, float]:
    """The mean and sigma of the normal distribution whose upper quantiles fit those of the scores."""
    sigma, mean = np.polyfit(_TAIL_SIGMAS, np.quantile(impostor_scores, norm.cdf(_TAIL_SIGMAS)), 1).tolist()
    return mean, sigma


def _frames_in(folder: Path, intrinsics: str | None) -> Iterable[DepthFrame]:
    with open_source(folder, SourceOptions(intrinsics)) as source:
        yield from source


def _usable_faces(
    recognizer: ClassicalRecognizer, people: Iterable[Iterable[DepthFrame]], origin: str, remedy: str
) -> list[list[Face]]:
    """Of each person who has at least two."""
    found = (
        [face for frame in frames for face in recognizer.analyze(frame)[:1] if face.problem is None]
        for frames in people
    )
    usable = [faces for faces in found if len(faces) > 1]
    if len(usable) < 2:
        raise DepthFaceError(f"The classical method can use fewer than two people of {origin}: {remedy}")
    return usable


def _impostor_scores(
    recognizer: ClassicalRecognizer, people: Sequence[Sequence[Face]], views: int
) -> np.ndarray:
    """Of every frame against everyone else, who is enrolled on frames spread evenly over their own."""
    embeddings = (np.array([face.embedding for face in faces]) for faces in people)
    matcher = recognizer.matcher([own[np.unique(np.arange(views) * len(own) // views)] for own in embeddings])
    return np.concatenate(
        [np.delete(matcher.scores([face]), row) for row, faces in enumerate(people) for face in faces]
    )


def _similarity_thresholds(people: Sequence[list[Face]], training: ThresholdTraining) -> tuple[float, float]:
    """Low quantiles of a frame's cosine with the same person's other frames: pooled, and one by one."""
    to_pooled, to_single = [], []
    for faces in people:
        for index, face in enumerate(faces):
            others = faces[:index] + faces[index + 1 :]
            signatures = [other.signature for other in others]
            to_pooled.append(cosine_similarity(face.signature, pooled(others, signatures)))
            to_single.extend(np.array(signatures) @ face.signature)
    return float(np.quantile(to_pooled, training.same_person_misses)), float(
        np.quantile(to_single, training.change_misses)
    )
