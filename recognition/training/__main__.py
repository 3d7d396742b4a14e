"""`python -m recognition.training`: rebuild the model files."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from recognition.device import pick_device
from recognition.methods import DEVICES
from recognition.models.bundle import SHIPPED
from recognition.training.classical.model import train_classical
from recognition.training.deep.detector import train_detector
from recognition.training.deep.export import export_stages
from recognition.training.deep.net_f import train_net_f
from recognition.training.deep.net_n import train_net_n
from recognition.training.face_model.build import build_face_model
from recognition.training.recipe import Recipe
from recognition.training.scoring.calibration import calibrate
from sensors.errors import DepthFaceError

STAGES: dict[str, Callable[[Recipe], None]] = {
    "face-model": build_face_model,
    "detector": train_detector,
    "net-n": train_net_n,
    "net-f": train_net_f,
    "export": export_stages,
    "calibration": calibrate,
    "classical": train_classical,
}
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("stages", nargs=-1, type=click.Choice([*STAGES]))
@click.option(
    "--ict", type=click.Path(exists=True, path_type=Path), help="ICT-FaceKit's folder, or its .npz."
)
@click.option(
    "--models", type=FOLDER, default=SHIPPED.folder, show_default="the package's", help="The bundle."
)
@click.option(
    "--face-model",
    "other_face_model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Another 3DMM as an .npz file. It needs --models.",
)
@click.option("--fine-tune", is_flag=True, help="Start the detector and NetN from the bundle's own.")
@click.option("--work", type=FOLDER, default="training-work", help="Cached samples and checkpoints.")
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--device", type=click.Choice(DEVICES), default="auto")
@click.option(
    "--budget", type=click.FloatRange(0, min_open=True), default=1.0, help="Scales samples and steps."
)
@click.option(
    "--real-people",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="One subfolder of depth images for each person, to calibrate on.",
)
@click.option("--intrinsics", help="Of those images.")
def main(stages: tuple[str, ...], device: str, **options: Any) -> None:
    """Rebuild the model files of STAGES, or all of them. Run it again to resume."""
    try:
        recipe = Recipe(device=pick_device(device), **options)
        if recipe.other_face_model and recipe.models.resolve() == SHIPPED.folder.resolve():
            raise click.UsageError("--face-model starts from the shipped bundle; give --models a new folder.")
        for folder in (recipe.models, recipe.work):
            folder.mkdir(parents=True, exist_ok=True)
        recipe.bundle.adopt_unlisted()
        for name, build in STAGES.items():
            if name in stages or not stages:
                build(recipe)
    except (DepthFaceError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
