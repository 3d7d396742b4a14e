"""Comparing two sources, from Python."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from app.sources import is_live, open_source
from recognition.comparison import Comparison, Side, compare_sides
from recognition.enrollment.person_folders import sources_in
from recognition.errors import ArgumentError
from recognition.methods import load_recognizer
from recognition.recognizer import DEFAULT_STRANGER_RATE, Recognizer, checked_stranger_rate
from sensors.frame import DepthFrame
from sensors.options import SourceOptions
from sensors.source import DepthSource

Source = str | Path | DepthFrame | Iterable[DepthFrame]


def compare(
    a: Source,
    b: Source,
    recognizer: Recognizer | None = None,
    options: SourceOptions | None = None,
    stranger_rate: float = DEFAULT_STRANGER_RATE,
) -> Comparison:
    """Whether two files, folders, frames or sequences of frames show one person.

    Without a recognizer it loads the default method.
    """
    stranger_rate = checked_stranger_rate(stranger_rate)
    sequences = _frames(a, options), _frames(b, options)
    recognizer = recognizer or load_recognizer()
    first, second = (Side.of(recognizer, frames) for frames in sequences)
    return compare_sides(first, second, stranger_rate)


def _frames(source: Source, options: SourceOptions | None) -> Iterable[DepthFrame]:
    if (isinstance(source, str) and is_live(source)) or (isinstance(source, DepthSource) and source.live):
        raise ArgumentError("A camera never ends; give some of its frames, as with itertools.islice.")
    if isinstance(source, str | Path):
        return _stored_frames(source, options)
    return source if isinstance(source, Iterable) else [source]


def _stored_frames(path: str | Path, options: SourceOptions | None) -> Iterator[DepthFrame]:
    for file in sources_in(str(path)):
        # As a Path, so that a file called "demo" stays a file.
        with open_source(Path(file) if isinstance(path, Path) else file, options) as source:
            yield from source
