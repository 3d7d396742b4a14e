"""depthface identify"""

import json
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import gallery_option, job_options, stranger_rate_option
from app.cli.terminal import say

if TYPE_CHECKING:
    from app.cli.job import Job
    from recognition.tracking.identifier import Identifier
    from sensors.source import DepthSource


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="One line of JSON for each frame.")
@click.option(
    "--top", type=click.IntRange(1), default=3, show_default=True, metavar="N", help="Candidates to list."
)
@gallery_option
@stranger_rate_option
@job_options
def identify(sources: tuple[str, ...], as_json: bool, top: int, **options: Any) -> None:
    """Find and name the faces in each SOURCE."""
    from app.cli.job import Job
    from recognition.tracking.identifier import Identifier

    job = Job(**options)
    identifier = None
    with job.reading_ahead(sources):
        for spec in sources:
            with job.carrying_on(), job.open(spec) as source:
                gallery = job.gallery(spec)
                if identifier is None or identifier.gallery.path != gallery.path:
                    identifier = Identifier(job.recognizer, gallery, job.rate, top)
                    if not as_json:
                        job.warn_if_empty(gallery)
                identifier.reset()
                with job.until_interrupted(source):
                    _identify_source(job, identifier, source, as_json)
    job.finish()


def _identify_source(job: "Job", identifier: "Identifier", source: "DepthSource", as_json: bool) -> None:
    from app.cli.reports import describe_faces, frame_record

    shown, start_s = None, 0.0
    for index, frame in enumerate(job.read(source)):
        result = identifier.identify(frame)
        source.meter_on(identifier.nearest_box)
        start_s = start_s if index else frame.timestamp_s
        if as_json:
            say(json.dumps(frame_record(result, source.name, index, frame.timestamp_s - start_s)))
            continue
        # Each image gets a line, a video only where something changes.
        origin = frame.origin or source.name
        state = (origin, result.too_close, sorted((seen.track, seen.label) for seen in result.faces))
        if state != shown:
            is_video = origin == source.name and source.frame_count != 1
            say(f"{origin}{f', frame {index}' if is_video else ''}: {describe_faces(result)}")
        shown = state
