"""The last stage of the deep method: the PLDA, what real faces add to it, and the thresholds."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from recognition.deep.reconstruction import Reconstructor
from recognition.models.parts import Part
from recognition.morphable.sites import Sites
from recognition.scoring.error_model import ErrorModel
from recognition.scoring.files import load_error_model, save_records
from recognition.scoring.plda import Plda
from recognition.scoring.scorer import ExtraError, Scorer
from recognition.scoring.thresholds import Thresholds
from recognition.training.deep.fits import FittedPeople, fitted_people, measure
from recognition.training.recipe import Recipe
from recognition.training.scoring.borrowed import borrowed_real_faces, no_laxer_than_shipped
from recognition.training.scoring.motion_variance import tuned
from recognition.training.scoring.plda import PldaTraining, fit_plda
from recognition.training.scoring.real_faces import real_faces
from recognition.training.scoring.thresholds import ThresholdTraining, fit_thresholds
from sensors.errors import DepthFaceError
from sensors.opening import SourceOptions, open_source

MIN_REAL_PEOPLE = 4
HELD_OUT_SHARE = 0.4
"""Of the rendered people, on whom the thresholds are measured with a PLDA that has not seen them."""


def calibrate(recipe: Recipe) -> None:
    sites, errors = load_error_model(recipe.bundle)
    people = real_people_of(recipe, sites)
    facts = {"real_people": len(people), "settings": asdict(PldaTraining()) | asdict(ThresholdTraining())}
    records = calibrated(fitted_people(recipe), errors, people, borrows=recipe.other_face_model is not None)
    with recipe.writing(Part.PLDA, **facts) as file:
        save_records(file, *records)


def calibrated(
    rendered: FittedPeople, errors: ErrorModel, real_people: Sequence[np.ndarray], borrows: bool = False
) -> tuple[ExtraError, Plda, Thresholds]:
    """The rest of a Scorer. Each real person, if there are any, is given as embeddings (frames, D).

    Without any, `borrows` lets the shipped scorer stand in for them.
    """
    borrows = borrows and not real_people
    real = borrowed_real_faces(rendered.sites) if borrows else None
    if real_people:
        real = tuned(real_faces(real_people, rendered.sites, errors), real_people, rendered, errors)
    held_out = round(HELD_OUT_SHARE * len(rendered))
    plda, extra = fit_plda(rendered[held_out:], errors, real)
    thresholds = fit_thresholds(
        Scorer(rendered.sites, errors, extra, plda, Thresholds(0, 0)), errors, rendered[:held_out]
    )
    plda, extra = fit_plda(rendered, errors, real)
    return extra, plda, no_laxer_than_shipped(thresholds) if borrows else thresholds


def real_people_of(recipe: Recipe, sites: Sites) -> list[np.ndarray]:
    if recipe.real_people is None:
        return []
    folders = sorted(path for path in recipe.real_people.iterdir() if path.is_dir())
    if len(folders) < MIN_REAL_PEOPLE:
        raise DepthFaceError(
            f"{recipe.real_people} needs a subfolder for each of at least {MIN_REAL_PEOPLE} people"
        )
    reconstructor = recipe.reconstructor()
    return [_embeddings_in(folder, recipe.intrinsics, reconstructor, sites) for folder in folders]


def _embeddings_in(
    folder: Path, intrinsics: str | None, reconstructor: Reconstructor, sites: Sites
) -> np.ndarray:
    with open_source(folder, SourceOptions(intrinsics)) as source:
        embeddings = [seen.embedding for frame in source if (seen := measure(frame, reconstructor, sites))]
    if len(embeddings) < 2:
        raise DepthFaceError(f"{folder} holds fewer than two usable faces: remove it, or check --intrinsics")
    return np.array(embeddings)
