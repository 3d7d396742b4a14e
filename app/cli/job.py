"""One run of a subcommand over its sources."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import click

from app.cli.terminal import progress, say, say_error
from app.read_ahead import OnBadFile, ReadAhead, SearchAhead
from app.recognizers import load_for_own_process
from app.sources import DEMO, is_live, open_source
from recognition.gallery.gallery import Gallery
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer
from sensors.errors import DepthFaceError, SourceError
from sensors.frame import DepthFrame
from sensors.options import SourceOptions
from sensors.source import DepthSource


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
    _batch: ReadAhead | None = None

    @property
    def rate(self) -> float:
        return self.stranger_rate or DEFAULT_STRANGER_RATE

    @property
    def recognizer(self) -> Recognizer:
        """Loaded on first use, so that a wrong path is reported without the wait."""
        return cast(Recognizer, self._search_ahead)

    @cached_property
    def _search_ahead(self) -> SearchAhead:
        return SearchAhead(load_for_own_process(self.method, self.device, self.models))

    def gallery(self, spec: str = "") -> Gallery:
        if spec == DEMO and self.gallery_path is None:
            from app.demo.cast import demo_gallery

            return demo_gallery(self.recognizer)
        return self._own_gallery

    @cached_property
    def _own_gallery(self) -> Gallery:
        gallery = Gallery(self.gallery_path)
        # A damaged gallery is refused before any work is spent.
        gallery.revision()
        return gallery

    def warn_if_empty(self, gallery: Gallery) -> None:
        if gallery.is_empty():
            say(f"Nobody is enrolled in {gallery.path} yet; see `depthface enroll --help`.", err=True)

    def reading_ahead(self, specs: Iterable[str]) -> AbstractContextManager[object]:
        """For a block that opens these sources in this order, and analyzes each frame as it reads it."""
        stored = [spec for spec in specs if not is_live(spec)]
        self._batch = ReadAhead(stored, self._open, self.report, lambda: self._search_ahead, self.frames)
        return closing(self._batch)

    def open(self, spec: str) -> DepthSource:
        return self._batch.open(spec) if self._batch else self._open(spec, self.report)

    def _open(self, spec: str, on_bad_file: OnBadFile) -> DepthSource:
        options = SourceOptions(self.intrinsics, self.depth_unit_mm, self.rotation_deg)
        return open_source(spec, options, on_bad_file)

    def read(self, source: DepthSource) -> Iterator[DepthFrame]:
        """The source's frames, up to --frames and --seconds."""
        total = source.frame_count and min(source.frame_count, self.frames or source.frame_count)
        frames = itertools.islice(source, self.frames)
        start_s, warned = None, False

        def warn_once(error: DepthFaceError) -> None:
            """A camera that is trying to recover fails twice a second."""
            nonlocal warned
            if not warned:
                say(f"Warning: {error}", err=True)
            warned = True

        source.on_problem = warn_once
        for frame in frames if source.live else progress(frames, total=total, unit="frame"):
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
        say_error(error)
