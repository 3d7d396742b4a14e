"""Writes a bundle whose scorer was fitted without ICT's people, for the rendered protocols' --models.

python -m tests.benchmarks.rendered.unseen_population OUT [--work DIR]

The networks are the shipped ones, and the real people calibrate it as they do the shipped scorer.
"""

import shutil
from pathlib import Path

import click
import torch

from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.scoring.files import save_records
from recognition.training.deep.fits import fitted_people
from recognition.training.recipe import Recipe
from recognition.training.scoring.calibration import calibrated, real_people_of
from recognition.training.scoring.error_model import ErrorTraining, fit_error_model
from tests.benchmarks import real_faces
from tests.benchmarks.rendered.bench import ICT_MODEL


@click.command(context_settings={"show_default": True})
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--work", type=click.Path(path_type=Path), default="training-work", help="The training's fits.")
def main(out, work):
    shutil.copytree(SHIPPED.folder, out, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    recipe = Recipe(out, work, ICT_MODEL, 0, torch.device("cpu"), 1.0, real_faces.FACES, real_faces.KINECT[1])
    everyone = fitted_people(recipe)
    own = everyone[everyone.populations == 0]
    errors = fit_error_model(own, ErrorTraining().steps, recipe.seed)
    records = calibrated(own, errors, real_people_of(recipe, own.sites))
    for part, contents in ((Part.ERROR_MODEL, (own.sites, errors)), (Part.PLDA, records)):
        with recipe.writing(part, ict=False) as file:
            save_records(file, *contents)


if __name__ == "__main__":
    main()
