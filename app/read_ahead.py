"""Decodes and searches the next frames of a batch of files on other cores.

The command still opens, reads and analyzes one thing after another, and merely finds that work done. So its
results and its errors are those that it would have had alone, in the same order.
"""

import itertools
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

from recognition.face import Face
from recognition.parallel import in_order
from recognition.recognizer import Recognizer, TrainsPersonModels
from sensors.errors import SourceError
from sensors.frame import DepthFrame
from sensors.source import DepthSource

OnBadFile = Callable[[SourceError], None]
# A scan takes many times its size in memory, so larger files are opened one at a time.
_LARGE_FILE_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class _Step:
    """One thing that happened while a source was read. With nothing set, it is the source's end."""

    place: int
    """The source's, in the batch."""
    opened: DepthSource | None = None
    frame: DepthFrame | None = None
    faces: list[Face] | None = None
    """Of the frame, if it was searched."""
    bad_file: SourceError | None = None
    raised: Exception | None = None


class SearchAhead:
    """A recognizer that may already know the faces of the frame at hand."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._frame: DepthFrame | None = None
        self._faces: list[Face] | None = None
        self._asked = self._asked_before = False
        # `isinstance` does not see through `__getattr__`.
        if isinstance(recognizer, TrainsPersonModels):
            self.person_model = recognizer.person_model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._recognizer, name)

    def analyze(self, frame: DepthFrame, previous: Sequence[Face] = (), search: bool = True) -> list[Face]:
        if frame is self._frame and search and not previous:
            self._asked = True
            if self._faces is not None:
                return list(self._faces)
        return self._recognizer.analyze(frame, previous, search)

    def search(self, frame: DepthFrame) -> list[Face] | None:
        """On any thread. None if a search would be wasted, as while faces are followed through a video."""
        # An error is met again in the frame's turn.
        with suppress(Exception):
            return self._recognizer.analyze(frame) if self._asked or self._asked_before else None
        return None

    def turn_to(self, frame: DepthFrame, faces: list[Face] | None) -> None:
        self._frame, self._faces, self._asked_before, self._asked = frame, faces, self._asked, False


class ReadAhead:
    """The stored sources that a command is going to open, in that order. It may leave any out."""

    def __init__(
        self,
        specs: Sequence[str],
        open_source: Callable[[str, OnBadFile], DepthSource],
        on_bad_file: OnBadFile,
        recognizer: Callable[[], SearchAhead],
        max_frames: int | None = None,
    ) -> None:
        self._specs, self._open_source, self._max_frames = specs, open_source, max_frames
        self._on_bad_file, self._recognizer = on_bad_file, recognizer
        self._wanted = 0
        """The place of the first source that is still of use."""
        self._large_file = threading.Lock()
        self._steps = self._prepared_steps()

    def open(self, spec: str) -> DepthSource:
        try:
            self._wanted = place = self._specs.index(spec, self._wanted)
        except ValueError:
            return self._open_source(spec, self._on_bad_file)
        steps = self._replayed(place)
        opened = next(steps).opened
        assert opened
        return _Replay(opened, (step.frame for step in steps if step.frame), lambda: self._leave(place))

    def close(self) -> None:
        self._leave(len(self._specs))
        self._steps.close()

    def _leave(self, place: int) -> None:
        self._wanted = max(self._wanted, place + 1)

    def _replayed(self, place: int) -> Iterator[_Step]:
        for step in self._steps:
            if step.place < place:
                continue
            if step.raised:
                self._leave(place)
                raise step.raised
            if step.bad_file:
                self._on_bad_file(step.bad_file)
                continue
            if step.frame:
                self._recognizer().turn_to(step.frame, step.faces)
            elif not step.opened:
                return
            yield step

    def _prepared_steps(self) -> Generator[_Step, None, None]:
        with ExitStack() as stack:
            steps = stack.enter_context(closing(self._read_steps()))
            # The first frame's work loads the models and most libraries, which no other thread should race.
            for step in steps:
                yield step
                if step.frame:
                    break
            else:
                return
            recognizer = self._recognizer()

            def searched(step: _Step) -> _Step:
                useful = step.place >= self._wanted
                return replace(step, faces=recognizer.search(step.frame)) if step.frame and useful else step

            read = stack.enter_context(closing(in_order(next, itertools.repeat(_padded(steps)), threads=1)))
            yield from in_order(searched, itertools.takewhile(lambda step: step.place >= 0, read))

    def _read_steps(self) -> Generator[_Step, None, None]:
        """Opening is nearly all the work on a scan or an image, so several are opened at once."""
        places = (place for place in range(len(self._specs)) if place >= self._wanted)
        with closing(in_order(self._opened, places)) as others:
            for steps in itertools.chain(map(self._opened, itertools.islice(places, 1)), others):
                yield from steps

    def _opened(self, place: int) -> Iterator[_Step]:
        """A stored source holds nothing open until it is read."""
        bad_files: list[SourceError] = []
        spec, size = self._specs[place], 0
        with suppress(OSError, ValueError):
            size = os.path.getsize(spec)  # noqa: PTH202
        try:
            with self._large_file if size > _LARGE_FILE_BYTES else nullcontext():
                source = self._open_source(spec, bad_files.append)
        except Exception as error:
            return iter([_Step(place, raised=error)])
        return self._steps_of(place, source, bad_files)

    def _steps_of(self, place: int, source: DepthSource, bad_files: list[SourceError]) -> Iterator[_Step]:
        def reported() -> Iterator[_Step]:
            while bad_files:
                yield _Step(place, bad_file=bad_files.pop(0))

        last = _Step(place)
        yield _Step(place, opened=source)
        try:
            with source:
                frames = itertools.islice(source, self._max_frames)
                while place >= self._wanted and (frame := next(frames, None)):
                    yield from reported()
                    yield _Step(place, frame=frame)
        except Exception as error:
            last = _Step(place, raised=error)
        yield from reported()
        yield last


def _padded(steps: Iterator[_Step]) -> Iterator[_Step]:
    """For a reader that asks ahead, past the end."""
    return itertools.chain(steps, itertools.repeat(_Step(-1)))


class _Replay(DepthSource):
    def __init__(self, source: DepthSource, frames: Iterator[DepthFrame], leave: Callable[[], None]) -> None:
        self.name, self.frame_count = source.name, source.frame_count
        self._frames, self._leave = frames, leave

    def __iter__(self) -> Iterator[DepthFrame]:
        return self._frames

    def close(self) -> None:
        self._leave()
