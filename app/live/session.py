"""The live session: driver thread -> recognition worker -> results, where the newest frame wins.

Nothing here waits for a camera, a disk or a model, and nothing calls back: a window reads the attributes as
often as it paints. Slow requests return a future.
"""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, TypeVar

from app.live.feed import Feed
from app.live.guest_mode import GuestMode
from app.live.heads import LiveHeads
from app.live.visits import LiveVisits
from app.sources import DEMO, open_source
from recognition.enrollment.guided import GuidedEnrollment
from recognition.enrollment.views import Enrollment, enroll_from_frames
from recognition.enrollment.visitors import enroll_from_views
from recognition.errors import EnrollmentError
from recognition.face import Status
from recognition.gallery.gallery import Gallery
from recognition.gallery.view import View
from recognition.methods import DEFAULT_METHOD, load_recognizer, open_bundle
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from recognition.tracking.identifier import FaceResult, FrameResult, Identifier
from sensors.driver import Driver, SourceState
from sensors.errors import DepthFaceError, RecordingError, SourceError, one_line
from sensors.frame import DepthFrame
from sensors.options import SourceOptions
from sensors.recorder import RecordingStatus
from sensors.source import DepthSource

if TYPE_CHECKING:
    from recognition.morphable.head import WholeHead

Outcome = TypeVar("Outcome")


def explain(error: BaseException) -> str:
    """One line for the user. A bug also leaves its traceback in the log."""
    if isinstance(error, DepthFaceError):
        return str(error)
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return f"Unexpected failure ({one_line(error)}); the terminal has the details."


def _open(feed: Feed) -> DepthSource:
    try:
        source = open_source(feed.spec, feed.options)
    except SourceError as error:
        feed.lacks_intrinsics = error.option == "intrinsics"
        raise
    feed.is_stored = not source.live
    return source


class Session:
    def __init__(
        self,
        gallery: Path | None = None,
        method: str = DEFAULT_METHOD,
        device: str = "auto",
        stranger_rate: float = DEFAULT_STRANGER_RATE,
        options: SourceOptions | None = None,
        models: str | None = None,
        visits: LiveVisits | None = None,
    ) -> None:
        self._own_gallery, self.guest_mode = Gallery(gallery), GuestMode()
        self._first_rotation_deg = options.rotation_deg if options else None
        options = options and replace(options, rotation_deg=None)
        self.method, self.stranger_rate, self.options = method, stranger_rate, options
        self.visits = visits or LiveVisits()
        self.log = self.visits.log
        self.feed = Feed("", self._own_gallery, self.guest_mode)
        self.recognizer: Recognizer | None = None
        """None while it loads, or if `problem` says why it did not."""
        self._recognizers: dict[str, Recognizer] = {}
        self.problem = ""
        self.warnings: SimpleQueue[logging.LogRecord] = SimpleQueue()
        """What recognition has carried on after, such as a GPU that failed."""
        self._warning_handler = QueueHandler(self.warnings)
        logging.getLogger("recognition").addHandler(self._warning_handler)
        self._device, self.models, self._demo_shares_gallery = device, models, gallery is not None
        self._worker = ThreadPoolExecutor(1, "recognition")
        # Opening, closing and recording happen in the order asked, since they share a camera.
        self._sources = ThreadPoolExecutor(1, "sources")
        self._ticking: Future[None] | None = None
        self.closed: Future[None] | None = None
        """After `close`, this is done once the last visits have been reported."""

    @property
    def gallery(self) -> Gallery:
        """The user's own, as opposed to the demo's."""
        return self.guest_mode.over(self._own_gallery)

    def gallery_at(self, path: Path | None) -> Gallery:
        """The user's own or the demo's."""
        return self.gallery if path in (None, self.gallery.path) else self.guest_mode.over(Gallery(path))

    @property
    def head_model(self) -> "WholeHead":
        """Its first use takes a while, so that is not for the GUI thread."""
        from recognition.morphable.head import load_head  # SciPy would delay the first paint

        return load_head(open_bundle(self.models))

    def load(self, method: str) -> None:
        self.method, self.feed.guide = method, None
        self._worker.submit(self._load, method)

    def open(self, spec: str, options: SourceOptions | None = None) -> None:
        """Leave the present source, finishing its recording and dropping any guided enrollment."""
        gallery = self._own_gallery if spec != DEMO or self._demo_shares_gallery else None
        previous = self.feed
        self.feed = Feed(spec, gallery, self.guest_mode, options or self.options, self._first_rotation_deg)
        self._sources.submit(self._switch, previous, self.feed)
        self._worker.submit(self._tick)

    def set_stranger_rate(self, stranger_rate: float) -> None:
        self.stranger_rate = stranger_rate
        self.look_again()

    def set_guest_mode(self, on: bool) -> None:
        """Leaving it forgets the guests, and the log that names them."""
        leaving = self.guest_mode.on and not on
        self.guest_mode.switch(on)
        if leaving:
            # Behind the frame that is being recognized, which may still name one.
            self._worker.submit(self.visits.clear)
        self.feed.guide = None
        self.look_again()

    def set_rotation(self, rotation_deg: int | None) -> None:
        self.feed.rotation_deg = rotation_deg
        if identifier := self.feed.identifier:
            self._worker.submit(identifier.reset)
        self._request(self.feed)  # even while playing, since this frame may be the last

    def look_again(self) -> None:
        """Judge a paused picture anew, after a change to what it is judged by."""
        if self.feed.status.state is not SourceState.STREAMING:
            self._request(self.feed)

    def tick(self) -> None:
        """Call it a few times a second, so that visits end and reach their file even without frames."""
        if self._ticking is None or self._ticking.done():
            self._ticking = self._worker.submit(self._tick)

    def start_recording(self, path: Path) -> Future[None]:
        def start(feed: Feed) -> None:
            if feed.driver is None or feed.newest is None:
                raise RecordingError("There is no picture to record yet; choose a source that works.")
            feed.recorded_bytes = 0
            feed.driver.start_recording(path)

        return self._sources.submit(start, self.feed)

    def stop_recording(self) -> Future[RecordingStatus | None]:
        feed = self.feed
        return self._sources.submit(lambda: feed.driver.stop_recording() if feed.driver else None)

    def start_enrollment(self, name: str) -> GuidedEnrollment:
        """The guide is fed each result until it finishes, or until `feed.guide` is cleared."""
        feed = self.feed
        if feed.identifier is None or feed.newest is None:
            raise EnrollmentError(
                self.problem or feed.problem or "There is no picture yet; try again in a moment."
            )
        feed.guide = GuidedEnrollment(
            feed.identifier.recognizer, feed.identifier.gallery, name, self.stranger_rate
        )
        return feed.guide

    def enroll_shown(self, name: str, seen: FaceResult) -> Future[Enrollment]:
        """A face of a stored source, which cannot be asked to turn. The outcome is for the caller to save."""
        gallery, heads = self.feed.gallery or self.gallery, self.feed.heads_of(seen)
        return self.with_recognizer(
            lambda recognizer: enroll_from_frames(recognizer, gallery, name, heads, self.stranger_rate)
        )

    def enroll_views(self, gallery: Gallery, name: str, views: Sequence[View]) -> Future[Enrollment]:
        """Those of a visit. The outcome is for the caller to save."""
        return self.with_recognizer(
            lambda recognizer: enroll_from_views(recognizer, gallery, name, views, self.stranger_rate)
        )

    def between_frames(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        """Run on the recognition worker. Live frames go unnamed meanwhile."""
        return self._worker.submit(work)

    def with_recognizer(self, work: Callable[[Recognizer], Outcome]) -> Future[Outcome]:
        """As `between_frames`, once the models have loaded."""

        def run() -> Outcome:
            if self.recognizer is None:
                raise DepthFaceError(self.problem)
            return work(self.recognizer)

        return self._worker.submit(run)

    def close(self, wait: bool = False) -> None:
        """The source is let go and its recording finished in the background, before the process can exit."""
        previous, self.feed = self.feed, Feed("", self._own_gallery, self.guest_mode)
        self._sources.submit(self._switch, previous, None)
        self._worker.shutdown(wait=False, cancel_futures=True)
        self.closed = self._sources.submit(self._end_visits)
        self._sources.shutdown(wait)
        logging.getLogger("recognition").removeHandler(self._warning_handler)

    def _end_visits(self) -> None:
        self._worker.shutdown()  # the frame that is being recognized may still begin one
        self.visits.close()

    def _tick(self) -> None:
        self.visits.tick(self.feed)

    def _switch(self, previous: Feed, feed: Feed | None) -> None:
        previous.may_play.set()
        if previous.driver:
            previous.driver.close()
            # Its callbacks point back at the feed, whose frames would wait for a garbage collection.
            previous.driver = None
        if feed is self.feed:
            feed.driver = Driver(lambda: _open(feed), lambda new: self._take(feed, new))

    def _load(self, method: str) -> None:
        self.recognizer, self.problem, self.feed.identifier = None, "", None
        try:
            # Each is kept: one that is dropped would hold its models until a rare full garbage collection.
            if method not in self._recognizers:
                self._recognizers[method] = load_recognizer(method, self._device, self.models)
            self.recognizer = self._recognizers[method]
        except Exception as error:
            self.problem = explain(error)
        self._recognize(self.feed, self.feed.arrivals, time.monotonic())

    def _take(self, feed: Feed, frame: DepthFrame) -> None:
        """On the driver's thread."""
        feed.newest, feed.arrivals = frame, feed.arrivals + 1
        if recording := feed.recording:
            with suppress(OSError):
                feed.recorded_bytes = recording.path.stat().st_size
        self._request(feed)
        if feed.is_stored:
            feed.may_play.wait()

    def _request(self, feed: Feed) -> None:
        with suppress(RuntimeError):  # the session is closing
            self._worker.submit(self._recognize, feed, feed.arrivals, time.monotonic())

    def _recognize(self, feed: Feed, arrival: int, arrived_at_s: float) -> None:
        """On the worker. A request that a newer frame has overtaken costs nothing."""
        if self.problem:
            feed.may_play.set()
        if feed is not self.feed or arrival != feed.arrivals or self.recognizer is None:
            return
        frame = feed.newest
        try:
            if frame and feed.result is None and self._replays_demo(feed, frame):
                feed.stored_gallery = None
            identifier = feed.identifier
            if identifier is None or identifier.gallery is not feed.gallery:
                identifier = self._prepare(feed, self.recognizer)
            if frame:
                identifier.stranger_rate = self.stranger_rate
                self._publish(feed, identifier.identify(feed.mounted(frame)), arrived_at_s)
                if identifier.loading:
                    self.look_again()
            feed.problem = ""
        except Exception as error:
            feed.problem, feed.result = feed.problem or explain(error), None
        self.log.follow_galleries()
        if frame:
            feed.may_play.set()

    def _replays_demo(self, feed: Feed, frame: DepthFrame) -> bool:
        """Then it gets the demo's gallery, unless the user has enrolled such people in their own."""
        if not (feed.is_stored and frame.is_simulated) or self._demo_shares_gallery:
            return False
        from app.demo.cast import is_of_demo

        return is_of_demo(frame) and not self._own_gallery.has_views_from(frame.camera)

    def _prepare(self, feed: Feed, recognizer: Recognizer) -> Identifier:
        if feed.stored_gallery is None:
            from app.demo.cast import demo_gallery

            feed.stored_gallery = demo_gallery(recognizer)
        gallery = self.guest_mode.over(feed.stored_gallery)
        feed.sculptor = None
        feed.identifier, feed.reach_mm = Identifier(recognizer, gallery), 0.0
        return feed.identifier

    def _publish(self, feed: Feed, result: FrameResult, arrived_at_s: float) -> None:
        assert feed.identifier
        for seen in result.faces:
            if seen.candidates and seen.status in (Status.IDENTIFIED, Status.UNKNOWN):
                feed.reach_mm = max(feed.reach_mm, seen.face.nose_mm[2])
        if result.faces or feed.sculptor:
            feed.sculptor = feed.sculptor or LiveHeads(
                self.head_model, feed.identifier.recognizer, feed.is_stored
            )
            feed.heads.update(feed.sculptor.update(result))
        feed.answered_at_s = time.monotonic()
        feed.latency_ms = 1000 * (feed.answered_at_s - arrived_at_s)
        if guide := feed.guide:
            guide.update(result)
        if feed.is_stored and not result.repeated:
            feed.recent.append(result)
        self.visits.add(feed, result)
        feed.result = result
        if driver := feed.driver:
            driver.meter_on(feed.identifier.nearest_box)
