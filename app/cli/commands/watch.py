"""depthface watch"""

import json
import math
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app.cli.options import check_keep_days, gallery_option, job_options, stranger_rate_option, visit_options
from app.cli.terminal import say
from sensors.errors import DepthFaceError

if TYPE_CHECKING:
    from app.cli.job import Job
    from app.live.watching import News
    from recognition.tracking.visits import Event


@click.command()
@click.argument("spec", metavar="SOURCE")
@visit_options
@gallery_option
@stranger_rate_option
@job_options
def watch(
    spec: str,
    log: Path | None,
    keep_days: int | None,
    label: str | None,
    within: float | None,
    learn: bool,
    **options: Any,
) -> None:
    """Run unattended, and print a line of JSON whenever someone arrives or leaves."""
    check_keep_days(keep_days, log)
    with _asked_to_end() as stop, ExitStack() as stack:
        from app.cli.job import Job
        from app.live.watching import events_of, live_news, stored_news
        from app.sources import is_live
        from recognition.tracking.identifier import Identifier
        from recognition.tracking.visit_file import VisitFile
        from recognition.tracking.visits import VisitRules

        job, live = Job(**options), is_live(spec)
        if not live:
            job.open(spec).close()  # a wrong path is refused before the models load or a log is made
        file, gallery = log and VisitFile(log, keep_days), job.gallery(spec)
        job.warn_if_empty(gallery)
        identifier = Identifier(job.recognizer, gallery, job.rate, top=1)
        opened = partial(job.open, spec)
        news = stack.enter_context(closing(live_news(opened, identifier) if live else stored_news(opened)))

        def between_frames() -> bool:
            if file:
                file.retry()
            return stop.is_set()

        rules = VisitRules(label or spec, within or math.inf, learn)
        events = events_of(_limited(news, job), identifier, between_frames, rules)
        _print(stack.enter_context(closing(file)).recording(events, gallery) if file else events, stop)
    job.finish()


def _print(events: Iterator["Event"], stop: threading.Event) -> None:
    """If the reader goes away, the events still run to their end, which the log wants."""
    from app.cli.reports import event_record

    for event in events:
        try:
            say(json.dumps(event_record(event)))
        except (BrokenPipeError, DepthFaceError):
            was_asked = stop.is_set()
            stop.set()
            list(events)
            if not was_asked:
                raise
            # The signal was for the whole pipe. Python would try the unsent line again as it exits.
            with suppress(OSError):
                sys.stdout.close()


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
