"""How real faces differ from rendered ones, pooled over a folder of real people."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from recognition.deep.pipeline import DeepRecognizer
from recognition.models.parts import Part
from recognition.scoring.face_statistics import RealFaces, RenderedFaces
from recognition.scoring.pooling import cosine_similarity
from recognition.training.deep.scorer import error_covariance
from recognition.training.recipe import Recipe
from sensors.errors import DepthFaceError
from sensors.opening import SourceOptions, open_source

# A pair is left out at a time, and the rest must still be several.
MIN_PEOPLE = 4
MAX_PAIRS = 100


def calibrate(recipe: Recipe) -> None:
    """Write the statistics of the people, one to a subfolder; without people, those that change nothing."""
    people, intrinsics = recipe.real_people, recipe.intrinsics
    rendered = RenderedFaces.load(recipe.bundle.path(Part.RENDERED_FACES))
    real = rendered.uncalibrated()
    if people is not None:
        folders = sorted(path for path in people.iterdir() if path.is_dir())
        if len(folders) < MIN_PEOPLE:
            raise DepthFaceError(f"{people} needs a subfolder for each of at least {MIN_PEOPLE} people")
        recognizer = DeepRecognizer("cpu", recipe.bundle, real)
        real = real_faces([embeddings_in(folder, recognizer, intrinsics) for folder in folders], rendered)
    with recipe.writing(Part.REAL_FACES, real_people=0 if people is None else len(folders)) as file:
        real.save(file)


def embeddings_in(folder: Path, recognizer: DeepRecognizer, intrinsics: str | None) -> np.ndarray:
    with open_source(folder, SourceOptions(intrinsics)) as source:
        faces = [face for frame in source for face in recognizer.analyze(frame)[:1] if face.problem is None]
    if len(faces) < 2:
        raise DepthFaceError(f"{folder} holds fewer than two usable faces: remove it, or check --intrinsics")
    return np.array([face.embedding for face in faces])


def real_faces(people: Sequence[np.ndarray], rendered: RenderedFaces) -> RealFaces:
    """From each person's embeddings (frames, E)."""
    means = np.array([frames.mean(axis=0) for frames in people])

    def without(*left_out: int) -> RealFaces:
        rows = [row for row in range(len(people)) if row not in left_out]
        return RealFaces(
            means[rows].mean(axis=0), error_covariance([people[r] for r in rows], rendered.floor)
        )

    pairs = islice(combinations(range(len(people)), 2), MAX_PAIRS)
    alike = [
        cosine_similarity(*rendered.real_space(without(*pair)).coordinates(means[[*pair]])) for pair in pairs
    ]
    # The mean of everyone errs less than that of two people fewer.
    return replace(without(), shared=max(float(np.mean(alike)), 0) * (1 - 2 / len(people)))
