"""depthface train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import device_option, force_option, limit_options, models_option, source_options
from app.cli.terminal import say
from sensors.errors import DepthFaceError, one_line

if TYPE_CHECKING:
    from recognition.training.adaptation.steps import Verdict

_TITLES = {"before": "Before", "scorer": "Scorer refitted", "net-n": "NetN tuned", "net-f": "NetF tuned"}


@click.command()
@click.option(
    "--people",
    "root",
    type=click.Path(path_type=Path),
    required=True,
    metavar="DIR",
    help="One subfolder for each of six people or more.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    metavar="MODELS",
    help="The folder for the adapted bundle.",
)
@force_option
@device_option
@models_option
@source_options
@limit_options
def train(root: Path, output: Path, force: bool, **options: Any) -> None:
    """Adapt the deep method to your own people and camera, for use with --models MODELS.

    A third of the people are left out to measure each step, and only the steps that help them are kept.
    A run that was stopped resumes when the command is repeated.
    """
    from app.cli.job import Job
    from app.cli.output_folder import make_folder
    from recognition.enrollment.person_folders import person_folders
    from recognition.methods import open_bundle

    job = Job("deep", **options)
    folders, base = person_folders(root, job.report), open_bundle(job.models)

    from recognition.device import pick_device
    from recognition.training.adaptation.people import read_people
    from recognition.training.adaptation.steps import adapt
    from recognition.training.adaptation.workspace import Workspace

    try:
        workspace = Workspace(output, base, force)
        people = read_people(folders, job.frames_of, job.recognizer)
        make_folder(output)
        verdicts = adapt(base, people, workspace, pick_device(job.device), _report)
    except OSError as error:
        raise DepthFaceError(
            f"Cannot write to {output}: {one_line(error)}; mend that, and resume."
        ) from error
    if any(verdict.kept for verdict in verdicts[1:]):
        say(f"Wrote the adapted bundle to {output}; use it with --models {output}")
    else:
        say(f"No step helped, so {output} holds the bundle unchanged.")
    job.finish()


def _report(verdict: "Verdict") -> None:
    outcome = verdict.outcome
    ending = "" if verdict.step == "before" else ": kept" if verdict.kept else ": dropped"
    say(
        f"{_TITLES[verdict.step]}: {outcome.missed} of {outcome.probes} left-out frames missed, "
        f"{outcome.strangers_named} named as strangers{ending}"
    )
