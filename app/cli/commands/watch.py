"""depthface watch"""

import json
import math
import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import gallery_option, job_options, stranger_rate_option
from app.cli.terminal import say

if TYPE_CHECKING:
    from app.cli.job import Job
    from app.live.watching import News


@click.command()
@click.argument("spec", metavar="SOURCE")
@click.option(
    "--log",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Append each visit to this CSV file.",
)
@gallery_option
@stranger_rate_option
@job_options
def watch(spec: str, log: Path | None, **options: Any) -> None:
    """Run unattended, and print a line of JSON whenever someone arrives or leaves."""
    with _asked_to_end() as stop:
        from app.cli.job import Job
        from app.cli.reports import event_record
        from app.live.watching import events_of, live_news, stored_news
        from app.sources import is_live
        from recognition.tracking.identifier import Identifier
        from recognition.tracking.visit_log import VisitFile

        job, live = Job(**options), is_live(spec)
        if not live:
            job.open(spec).close()  # a wrong path is refused before the models load or a log is made
        file, gallery = log and VisitFile(log, spec), job.gallery(spec)
        job.warn_if_empty(gallery)
        identifier = Identifier(job.recognizer, gallery, job.rate, top=1)
        opened = partial(job.open, spec)
        with closing(live_news(opened, identifier) if live else stored_news(opened)) as news:
            events = events_of(_limited(news, job), identifier, stop.is_set)
            events = file.recording(events) if file else events
            try:
                for event in events:
                    say(json.dumps(event_record(event)))
            except BrokenPipeError:
                # systemd stops the reader along with us, and the log still wants the visits' ends.
                stop.set()
                list(events)
                raise
    job.finish()


@contextmanager
def _asked_to_end() -> Iterator[threading.Event]:
    """SIGTERM and Ctrl+C only set a flag, so that every visit still gets its end."""
    stop = threading.Event()
    before = {
        number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _limited(news: Iterable["News"], job: "Job") -> Iterator["News"]:
    """Up to --frames and --seconds."""
    from sensors.frame import DepthFrame

    frames, end_s = 0, math.inf
    for item in news:
        if isinstance(item, DepthFrame):
            frames, end_s = frames + 1, min(end_s, item.timestamp_s + (job.seconds or math.inf))
            if item.timestamp_s >= end_s:
                return
        yield item
        if frames == job.frames:
            return
