"""One run of a subcommand over its sources."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import click

from app.cli.passphrase import open_gallery
from app.cli.terminal import progress, say, say_error
from app.sources import DEMO, is_live, open_source
from recognition.enrollment.person_folders import sources_in
from recognition.gallery.gallery import Gallery
from recognition.methods import load_recognizer
from recognition.parallel import in_order
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from sensors.errors import DepthFaceError, SourceError
from sensors.frame import DepthFrame
from sensors.opening import RECORDING_SUFFIXES
from sensors.options import SourceOptions
from sensors.source import DepthSource

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
# A scan takes many times its size in memory, so larger files are opened one at a time.
_LARGE_FILE_BYTES = 32 << 20
_opening_large_file = threading.Lock()
_loading_recognizer = threading.Lock()


@dataclass
class Job:
    """The fields are the shared options. A failed input is reported at once and decides the exit status."""

    method: str
    device: str
    models: str | None = None
    intrinsics: str | None = None
    depth_unit_mm: float | None = None
    rotation_deg: int | None = None
    frames: int | None = None
    seconds: float | None = None
    gallery_path: Path | None = None
    stranger_rate: float | None = None
    errors: list[str] = field(default_factory=list)
    _deferred: list[Callable[[], object]] | None = None
    """The output of one item of a batch, until its turn comes."""
    _abandoned: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._load_recognizer = cache(partial(load_recognizer, self.method, self.device, self.models))

    @property
    def rate(self) -> float:
        return self.stranger_rate or DEFAULT_STRANGER_RATE

    @property
    def recognizer(self) -> Recognizer:
        """Loaded on first use by any item of a batch, so that a wrong path is reported without the wait."""
        with _loading_recognizer:
            return self._load_recognizer()

    def gallery(self, spec: str = "") -> Gallery:
        if spec == DEMO and self.gallery_path is None:
            from app.demo.cast import demo_gallery

            return demo_gallery(self.recognizer)
        return self._own_gallery

    @cached_property
    def _own_gallery(self) -> Gallery:
        gallery = open_gallery(self.gallery_path)
        # A damaged gallery is refused before any work is spent.
        gallery.revision()
        return gallery

    def warn_if_empty(self, gallery: Gallery) -> None:
        if gallery.is_empty():
            say(f"Nobody is enrolled in {gallery.path} yet; see `depthface enroll --help`.", err=True)

    def map(self, work: Callable[["Job", Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """On several cores, with outcomes and output in order. `work` prints through the job that it gets."""
        if len(items) < 2:
            yield from (work(self, item) for item in items)
            return
        abandoned = threading.Event()

        def run(item: Item) -> tuple[Job, Outcome]:
            own = copy(self)
            own.errors, own._deferred, own._abandoned = [], [], abandoned
            return own, work(own, item)

        for own, outcome in in_order(run, items, on_close=abandoned.set):
            self.errors += own.errors
            for output in own._deferred or ():
                output()
            yield outcome

    def for_each_source(self, work: Callable[["Job", str, DepthSource], None], specs: Sequence[str]) -> None:
        """Past any that fails. Video is taken one at a time, so that its output appears as it plays."""

        def run(job: Job, spec: str) -> None:
            with job.carrying_on(), job.open(spec) as source:
                work(job, spec, source)

        has_video = any(is_live(spec) or spec.lower().endswith(RECORDING_SUFFIXES) for spec in specs)
        for _ in map(partial(run, self), specs) if has_video else self.map(run, specs):
            pass

    def in_turn(self, output: Callable[[], object]) -> None:
        if self._deferred is None:
            output()
        else:
            self._deferred.append(output)

    def say(self, line: str, err: bool = False) -> None:
        self.in_turn(partial(say, line, err))

    def open(self, spec: str) -> DepthSource:
        options = SourceOptions(self.intrinsics, self.depth_unit_mm, self.rotation_deg)
        is_large = os.path.isfile(spec) and os.path.getsize(spec) > _LARGE_FILE_BYTES  # noqa: PTH113, PTH202
        with _opening_large_file if is_large else nullcontext():
            return open_source(spec, options, self.report)

    def read(self, source: DepthSource) -> Iterator[DepthFrame]:
        """The source's frames, up to --frames and --seconds."""
        total = source.frame_count and min(source.frame_count, self.frames or source.frame_count)
        frames = itertools.islice(source, self.frames)
        start_s, warned = None, False

        def warn_once(error: DepthFaceError) -> None:
            """A camera that is trying to recover fails twice a second."""
            nonlocal warned
            if not warned:
                self.say(f"Warning: {error}", err=True)
            warned = True

        source.on_problem = warn_once
        has_bar = not source.live and self._deferred is None
        for frame in progress(frames, total=total, unit="frame") if has_bar else frames:
            if self._abandoned.is_set():
                raise click.Abort
            warned = False
            start_s = frame.timestamp_s if start_s is None else start_s
            if self.seconds is not None and frame.timestamp_s - start_s >= self.seconds:
                return
            yield frame

    def frames_of(self, specs: Iterable[str]) -> Iterator[DepthFrame]:
        """The frames of one source after another, past any that fails."""
        for spec in specs:
            with self.carrying_on(), self.open(spec) as source:
                yield from self.read(source)

    def frames_in(self, specs: Iterable[str]) -> Iterator[DepthFrame] | None:
        """As `frames_of`, with a folder's recordings and scans too. None if they gave nothing but errors."""
        errors_before, sources = len(self.errors), []
        for spec in specs:
            with self.carrying_on():
                sources += sources_in(spec)
        frames = self.frames_of(sources)
        first = list(itertools.islice(frames, 1))
        return itertools.chain(first, frames) if first or len(self.errors) == errors_before else None

    @contextmanager
    def carrying_on(self, kind: type[DepthFaceError] = SourceError) -> Iterator[None]:
        """Reports an error of this kind and goes on after the block."""
        try:
            yield
        except kind as error:
            self.report(error)

    def until_interrupted(self, source: DepthSource) -> AbstractContextManager[None]:
        """Ctrl+C is the ordinary way to stop a camera. On any other source it aborts the command."""
        return suppress(KeyboardInterrupt) if source.live else nullcontext()

    def finish(self) -> None:
        if self.errors:
            raise click.exceptions.Exit(1)

    def report(self, error: DepthFaceError) -> None:
        self.errors.append(str(error))
        self.in_turn(partial(say_error, error))
