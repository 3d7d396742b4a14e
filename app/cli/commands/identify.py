"""depthface identify"""

import itertools
import json
import threading
from collections import defaultdict
from functools import cache, partial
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
    from app.sources import DEMO
    from recognition.tracking.identifier import Identifier

    job, loading, track_numbers = Job(**options), threading.Lock(), itertools.count(1)

    @cache
    def loaded(spec: str) -> Identifier:
        gallery = job.gallery(spec)
        if not as_json:
            job.warn_if_empty(gallery)
        return Identifier(job.recognizer, gallery, job.rate, top)

    def work(own: Job, spec: str, source: "DepthSource") -> None:
        with loading:
            identifier = loaded(DEMO if spec == DEMO else "").for_another_sequence()
        with own.until_interrupted(source):
            _identify_source(own, identifier, source, as_json, defaultdict(track_numbers.__next__))

    job.for_each_source(work, sources)
    job.finish()


def _identify_source(
    job: "Job", identifier: "Identifier", source: "DepthSource", as_json: bool, renumbered: dict[int, int]
) -> None:
    from app.cli.reports import describe_faces, frame_record

    shown, start_s = None, 0.0
    for index, frame in enumerate(job.read(source)):
        result = identifier.identify(frame)
        source.meter_on(identifier.nearest_box)
        start_s = start_s if index else frame.timestamp_s
        if as_json:
            record = frame_record(result, source.name, index, frame.timestamp_s - start_s)
            job.in_turn(partial(_print_record, record, renumbered))
            continue
        # Each image gets a line, a video only where something changes.
        origin = frame.origin or source.name
        state = (origin, result.too_close, sorted((seen.track, seen.label) for seen in result.faces))
        if state != shown:
            is_video = origin == source.name and source.frame_count != 1
            job.say(f"{origin}{f', frame {index}' if is_video else ''}: {describe_faces(result)}")
        shown = state


def _print_record(record: dict[str, Any], renumbered: dict[int, int]) -> None:
    """Each source counts its tracks from 1, and the output uses no number twice."""
    for face in record["faces"]:
        face["track"] = renumbered[face["track"]]
    say(json.dumps(record))
