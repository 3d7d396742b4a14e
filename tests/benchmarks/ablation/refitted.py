"""Writes a bundle whose scorer was fitted without something, for the other benchmarks' --models.

python -m tests.benchmarks.ablation.refitted net-f|ict OUT [--work DIR]

Without `net-f`, NetF's first layer stays 0, so it never sees the normalized image. What is left sizes the
errors from the frame's conditions and each site's own height and weight. Without `ict`, NetF, the PLDA and
the thresholds know the people of our own 3DMM only. All else is as shipped: samples, steps and real people.
"""

import shutil
from pathlib import Path
from unittest.mock import patch

import click
import torch

from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from recognition.training.deep import net_f
from recognition.training.deep.export import export_stages
from recognition.training.deep.fits import fitted_people
from recognition.training.recipe import Recipe
from recognition.training.scoring import readings
from recognition.training.scoring.calibration import calibrate
from tests.benchmarks import real_faces
from tests.benchmarks.rendered.bench import ICT_MODEL

untrained_net_f = net_f.untrained_net_f


def blind_net_f(*arguments):
    network = untrained_net_f(*arguments)
    torch.nn.init.zeros_(network.local[0][0].weight.requires_grad_(False))
    return network


def own_people(recipe):
    people, surfaces = fitted_people(recipe)
    return people[people.populations == 0], surfaces


@click.command(context_settings={"show_default": True})
@click.argument("without", type=click.Choice(["net-f", "ict"]))
@click.argument("out", type=click.Path(path_type=Path))
@click.option("--work", type=click.Path(path_type=Path), default="training-work", help="The training's fits.")
def main(without, out, work):
    shutil.copytree(
        SHIPPED.folder, out, ignore=shutil.ignore_patterns("*.py", "__pycache__"), dirs_exist_ok=True
    )
    recipe = Recipe(out, work, ICT_MODEL, 0, torch.device("cpu"), 1.0, real_faces.FACES, real_faces.KINECT[1])
    people = own_people if without == "ict" else fitted_people
    with (
        patch.object(net_f, "untrained_net_f", blind_net_f if without == "net-f" else untrained_net_f),
        patch.object(net_f, "fitted_people", people),
        patch.object(readings, "fitted_people", people),
        patch.object(Recipe, "cache", out / "checkpoints"),
    ):
        net_f.train_net_f(recipe)
        export_stages(recipe, [Part.NORMALIZE])
        calibrate(recipe)


if __name__ == "__main__":
    main()
