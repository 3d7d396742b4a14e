"""Where the window's visits go: to its Log tab and, as those of `watch` do, to a file and a listener."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

from app.live.feed import Feed
from app.live.watching import camera_event
from recognition.gallery.gallery import Gallery
from recognition.tracking.identifier import FrameResult
from recognition.tracking.visit_file import VisitFile
from recognition.tracking.visit_log import VisitLog
from recognition.tracking.visits import Event, VisitRules
from sensors.driver import SourceState


class LiveVisits:
    """Its methods are for the recognition worker."""

    def __init__(
        self,
        rules: VisitRules | None = None,
        path: Path | None = None,
        keep_days: int | None = None,
        listener: Callable[[Event], object] = lambda _: None,
    ) -> None:
        self.log, self.path, self._listener = VisitLog(), path, listener
        self.log.rules = rules or VisitRules()
        self._file = VisitFile(path, keep_days) if path else None
        self._feed: Feed | None = None
        self._gallery: Gallery | None = None
        """The stored one, so that the file takes guests for strangers."""
        self._lost = False

    def add(self, feed: Feed, result: FrameResult) -> None:
        self._follow(feed)
        # A lost camera's last frame is judged again whenever the gallery changes, but is no new visit.
        if feed.identifier and not self._lost:
            self._gallery = feed.stored_gallery
            self._report(self.log.add(result, feed.spec, feed.identifier))

    def tick(self, feed: Feed) -> None:
        """What must go on without frames."""
        self._follow(feed)
        if self._lost:
            self._report(self.log.idle(time.monotonic() - feed.answered_at_s))
        if self._file:
            self._file.retry()

    def clear(self) -> None:
        self._report(self.log.clear())

    def close(self) -> None:
        self._report(self.log.finish())
        if self._file:
            self._file.close()

    def _follow(self, feed: Feed) -> None:
        """Leaving a source ends its visits. A camera that is lost or back is an event."""
        if feed is not self._feed:
            self._report(self.log.finish())
            self._feed, self._lost = feed, False
        status = feed.status
        lost = status.state is SourceState.WAITING or (status.state is SourceState.FAILED and status.live)
        if lost != self._lost and (lost or status.state is SourceState.STREAMING):
            self._lost = lost
            self._report([camera_event(status, lost, self.log.time_s, self.log.rules.label or feed.spec)])

    def _report(self, events: Iterable[Event]) -> None:
        for event in self._file.recording(events, self._gallery) if self._file else events:
            self._listener(event)
