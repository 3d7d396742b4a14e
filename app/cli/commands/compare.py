"""depthface compare"""

import json
from typing import Any

import click

from app.cli.options import job_options, stranger_rate_option
from app.cli.terminal import say


@click.command()
@click.argument("specs", metavar="A B", nargs=2)
@click.option("--json", "as_json", is_flag=True, help="One line of JSON.")
@stranger_rate_option
@job_options
def compare(specs: tuple[str, str], as_json: bool, **options: Any) -> None:
    """Tell whether the sources A and B show one person. It needs no gallery."""
    from app.cli.job import Job
    from app.cli.reports import comparison_record, describe_comparison
    from app.sources import is_live
    from recognition.comparison import Side, compare_sides

    job = Job(**options)
    if any(map(is_live, specs)) and job.frames is None and job.seconds is None:
        raise click.UsageError("A camera never ends, so give --frames or --seconds.")
    a, b = (job.frames_in([spec]) for spec in specs)
    if a and b:
        outcome = compare_sides(Side.of(job.recognizer, a), Side.of(job.recognizer, b), job.rate)
        say(json.dumps(comparison_record(outcome)) if as_json else describe_comparison(outcome, specs))
    job.finish()
