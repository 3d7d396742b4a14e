"""The last stage of the deep method: the PLDA, what real faces add to it, and the thresholds."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recognition.deep.embedding import normalize
from recognition.deep.normalization import MeasuredSurface, Normalization
from recognition.models.parts import Part
from recognition.scoring.files import load_error_model, save_records
from recognition.scoring.plda import Plda
from recognition.scoring.scorer import ExtraError, Scorer, SurfaceErrors
from recognition.scoring.thresholds import Thresholds
from recognition.training.deep.fits import measure
from recognition.training.recipe import Recipe
from recognition.training.scoring.borrowed import borrowed_real_faces, no_laxer_than_shipped
from recognition.training.scoring.plda import PldaTraining, fit_plda
from recognition.training.scoring.readings import ReadPeople, read_people
from recognition.training.scoring.real_faces import real_faces
from recognition.training.scoring.thresholds import (
    ThresholdTraining,
    fit_blur_discount,
    fit_genuine_sigmas,
    fit_offsets,
)
from sensors.errors import DepthFaceError
from sensors.opening import SourceOptions, open_source
from sensors.simulated.processing.chain import Processing
from sensors.simulated.processing.realsense_filters import SpatialFilter

MIN_REAL_PEOPLE = 4


class RealPerson(NamedTuple):
    embeddings: np.ndarray
    """(frames, D)"""
    filtered: np.ndarray
    """Those of the same frames after librealsense's spatial filter."""


def calibrate(recipe: Recipe) -> None:
    rendered, people = SurfaceErrors(*load_error_model(recipe.bundle)), real_people_of(recipe)
    facts = {"real_people": len(people), "settings": asdict(PldaTraining()) | asdict(ThresholdTraining())}
    records = calibrated(read_people(recipe), rendered, people, borrows=recipe.other_face_model is not None)
    with recipe.writing(Part.PLDA, **facts) as file:
        save_records(file, *records)


def calibrated(
    read: ReadPeople, rendered: SurfaceErrors, people: Sequence[RealPerson], borrows: bool = False
) -> tuple[ExtraError, Plda, Thresholds]:
    """The rest of a Scorer. Without any real people, `borrows` lets the shipped scorer stand in for them."""
    sites, errors, borrows = rendered.sites, rendered.errors, borrows and not people
    embeddings = [person.embeddings for person in people]
    real = real_faces(embeddings, rendered) if people else borrowed_real_faces(sites) if borrows else None
    extra, is_held_out = real.extra if real else ExtraError.none(sites), read.people.is_held_out
    plda = fit_plda(read[~is_held_out], SurfaceErrors(sites, errors, extra), real.mean_mm if real else None)
    scorer = Scorer(sites, errors, extra, plda, Thresholds(0, 0))
    scorer.thresholds = fit_offsets(scorer, read[is_held_out])
    thresholds = replace(
        scorer.thresholds,
        blur_discount=fit_blur_discount(scorer, [person.filtered for person in people]) if people else 0.0,
        genuine_sigmas=fit_genuine_sigmas(scorer, read[is_held_out]),
    )
    return extra, plda, no_laxer_than_shipped(thresholds) if borrows else thresholds


def real_people_of(recipe: Recipe) -> list[RealPerson]:
    if recipe.real_people is None:
        return []
    folders = sorted(path for path in recipe.real_people.iterdir() if path.is_dir())
    if len(folders) < MIN_REAL_PEOPLE:
        raise DepthFaceError(
            f"{recipe.real_people} needs a subfolder for each of at least {MIN_REAL_PEOPLE} people"
        )
    reconstructor, sites = recipe.reconstructor(), load_error_model(recipe.bundle)[0]
    normalization = Normalization(reconstructor.model, sites)

    def embeddings_in(folder: Path, processing: Processing) -> np.ndarray:
        with open_source(folder, SourceOptions(recipe.intrinsics)) as source:
            frames = (processing.of_still(frame, np.random.default_rng(recipe.seed)) for frame in source)
            surfaces = [seen.surface for frame in frames if (seen := measure(frame, reconstructor, sites))]
        if len(surfaces) < 2:
            raise DepthFaceError(
                f"{folder} holds fewer than two usable faces: remove it, or check --intrinsics"
            )
        return normalize(reconstructor.runtime, normalization, MeasuredSurface.joined(surfaces)).embedding

    ways = Processing(), Processing((SpatialFilter(),))
    return [RealPerson(*(embeddings_in(folder, way) for way in ways)) for folder in folders]
