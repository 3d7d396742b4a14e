"""depthface evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import force_option, job_options, output_folder_option, stranger_rate_option
from app.cli.terminal import progress, say
from sensors.plural import count

if TYPE_CHECKING:
    from recognition.evaluation.evaluation import Evaluation


@click.command()
@click.argument("root", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--enroll",
    multiple=True,
    required=True,
    metavar="GLOB",
    help="The files that enroll each person, by the end of their path. Quote it; it may repeat.",
)
@click.option(
    "--probe",
    multiple=True,
    metavar="GLOB",
    help="The files to identify. If it repeats, each is a condition.  [default: all the others]",
)
@output_folder_option
@force_option
@stranger_rate_option
@job_options
def evaluate(
    root: Path, enroll: tuple[str, ...], probe: tuple[str, ...], output: Path, force: bool, **options: Any
) -> None:
    """Measure accuracy on DIR, which has one subfolder for each person. Your gallery is not touched."""
    from app.cli.job import Job
    from app.cli.output_folder import check_free, make_folder
    from recognition.evaluation import evaluation
    from recognition.evaluation.protocol import read_protocol
    from recognition.evaluation.report import REPORT_NAME, RESULTS_NAME, write_report

    check_free(output, (RESULTS_NAME, REPORT_NAME), force)
    job = Job(**options)
    people = read_protocol(root, enroll, probe, job.report)
    make_folder(output)
    outcome = evaluation.evaluate(job.recognizer, people, job.frames_of, job.rate, progress)
    settings = {
        "folder": str(root),
        "enroll": enroll,
        "probe": probe,
        **options,
        "stranger_rate": job.rate,
        "version": job.recognizer.version,
    }
    check_free(output, (RESULTS_NAME, REPORT_NAME), force)
    write_report(output, outcome, settings, job.errors)
    _summarize(outcome)
    say(f"Wrote {RESULTS_NAME} and {REPORT_NAME} to {output}")
    job.finish()


def _summarize(outcome: "Evaluation") -> None:
    from recognition.evaluation.metrics import LABELS

    for reason in outcome.not_enrolled.values():
        say(f"Warning: {reason}", err=True)
    people = count(len(outcome.enrolled) + len(outcome.not_enrolled), "person", "people")
    say(f"Enrolled {len(outcome.enrolled)} of {people}; {count(len(outcome.trials), 'probe')}")
    for key, rate in outcome.overall.rates.items():
        if rate:
            say(f"{LABELS[key]}: {rate}")
