"""Watching a source unattended, as a stream of events."""

import math
import queue
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

from app.sources import DEMO, is_live, open_source
from recognition.gallery.gallery import Gallery
from recognition.gallery.learning import check_can_learn
from recognition.methods import load_recognizer
from recognition.tracking.identifier import Identifier
from recognition.tracking.visits import Event, EventKind, VisitRules, VisitTracker
from sensors.driver import Driver, DriverStatus, SourceState
from sensors.errors import DepthFaceError, SourceError
from sensors.frame import DepthFrame
from sensors.options import SourceOptions
from sensors.source import DepthSource

# While no frame comes, visits are ended and a request to stop is noticed this often.
_TICK_S = 0.2

News = DepthFrame | DriverStatus | None
"""A frame, a change in a camera's state, or nothing for a while."""


def watch(
    source: str | Path,
    identifier: Identifier | None = None,
    options: SourceOptions | None = None,
    stop: Callable[[], bool] = lambda: False,
    *,
    learn: bool = False,
    within_mm: float | None = None,
    label: str | None = None,
) -> Iterator[Event]:
    """Who arrives and leaves, until the source ends or `stop` returns True. A lost camera is waited for.

    Without an identifier it uses the default method and gallery.
    """
    if identifier is None:
        recognizer, gallery = load_recognizer(), Gallery()
        if source == DEMO:
            from app.demo.cast import demo_gallery

            gallery = demo_gallery(recognizer)
        identifier = Identifier(recognizer, gallery, top=1)
    live = isinstance(source, str) and is_live(source)
    opened = partial(open_source, source, options)
    with closing(live_news(opened, identifier) if live else stored_news(opened)) as news:
        yield from events_of(
            news, identifier, stop, VisitRules(label or str(source), within_mm or math.inf, learn)
        )


def stored_news(opened: Callable[[], DepthSource]) -> Generator[News, None, None]:
    with opened() as source:
        yield from source


def live_news(opened: Callable[[], DepthSource], identifier: Identifier) -> Generator[News, None, None]:
    """Only the newest frame waits, so a slow reader neither falls behind nor fills the memory."""
    waiting: queue.SimpleQueue[News] = queue.SimpleQueue()
    last, lost = None, False

    def wake(_: DepthFrame) -> None:
        if waiting.empty():
            waiting.put(None)

    with closing(Driver(opened, wake, waiting.put)) as driver:
        while True:
            try:
                status = waiting.get(timeout=_TICK_S)
            except queue.Empty:
                status = None
            if isinstance(status, DriverStatus):
                if status.state is SourceState.FAILED:
                    raise SourceError(status.message)
                if status.state is SourceState.ENDED:
                    return
                lost = status.state is SourceState.WAITING
                yield status
            frame, last = (None if (newest := driver.newest_frame) is last else newest), newest
            # A frame can overtake the news that the camera is back.
            yield None if lost else frame
            driver.meter_on(identifier.nearest_box)


def camera_event(status: DriverStatus, lost: bool, time_s: float, source: str) -> Event:
    state, message = ("lost", status.message) if lost else ("back", f"{status.name} gives frames")
    now = datetime.now().astimezone()
    return Event(EventKind.CAMERA, now, time_s, state=state, message=message, source=source)


def events_of(
    news: Iterable[News], identifier: Identifier, stop: Callable[[], bool], rules: VisitRules | None = None
) -> Iterator[Event]:
    """Every visit gets its LEFT, before an error too."""
    rules = rules or VisitRules()
    if rules.learn:
        check_can_learn(identifier.recognizer)
        identifier.top = max(identifier.top, 2)  # the runner-up tells whether a name is contested
    identifier.reset()
    visits, lost = VisitTracker(identifier.recognizer, identifier.gallery, rules), False
    last_frame: tuple[float, float] | None = None
    """When it came, by our clock and by the visits'."""
    try:
        for item in news:
            if isinstance(item, DepthFrame):
                yield from visits.update(identifier.identify(item))
                last_frame = time.monotonic(), visits.time_s
            elif lost and last_frame:
                yield from visits.advance(last_frame[1] + time.monotonic() - last_frame[0])
            if isinstance(item, DriverStatus) and lost != (item.state is SourceState.WAITING):
                lost = not lost
                yield camera_event(item, lost, visits.time_s, rules.label)
            if stop():
                break
    except DepthFaceError:
        yield from visits.finish()
        raise
    yield from visits.finish()
