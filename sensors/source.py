"""The interface behind which cameras, recordings, images and scans all look alike."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Self

from sensors.errors import CameraError
from sensors.frame import DepthFrame

DEFAULT_FRAME_PERIOD_S = 1 / 30


class DepthSource(ABC):
    """One sequence of frames. Iterate over it inside a `with` block."""

    name: str = ""
    live: bool = False
    """A live source runs at its own pace until it is closed."""
    frame_count: int | None = None
    dropped: int = 0
    """How many frames a live source has measured but could not hand over in time."""
    on_problem: Callable[[CameraError], None] = logging.getLogger(__name__).warning
    """Hears of each problem from which a camera is trying to recover by itself."""

    @abstractmethod
    def __iter__(self) -> Iterator[DepthFrame]: ...

    def timeline_s(self) -> tuple[float, float] | None:
        """The first and last timestamp of a stored sequence. Finding them may take a pass over the file."""
        return None

    def frames_from(self, timestamp_s: float) -> Iterator[DepthFrame]:
        """The stored frames at and after a time."""
        return (frame for frame in self if frame.timestamp_s >= timestamp_s)

    def meter_on(self, box: tuple[int, int, int, int] | None) -> None:  # noqa: B027 - few cameras can
        """Expose for this x, y, width and height in the source's pixels, or with None for the whole scene."""

    def interrupt(self) -> None:  # noqa: B027 - only a source that can block for long needs it
        """End, from another thread, an iteration that is waiting for a frame."""

    def close(self) -> None:  # noqa: B027 - most file sources hold nothing open
        """Release the device or file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class FixedRotation(DepthSource):
    """The frames of another source, with its own pixels, each saying how it is stood upright."""

    def __init__(self, source: DepthSource, rotation_deg: int) -> None:
        self.inner, self._rotation_deg = source, rotation_deg
        self.name, self.live, self.frame_count = source.name, source.live, source.frame_count
        source.on_problem = lambda error: self.on_problem(error)

    def __iter__(self) -> Iterator[DepthFrame]:
        return self._marked(self.inner)

    def timeline_s(self) -> tuple[float, float] | None:
        return self.inner.timeline_s()

    def frames_from(self, timestamp_s: float) -> Iterator[DepthFrame]:
        return self._marked(self.inner.frames_from(timestamp_s))

    def meter_on(self, box: tuple[int, int, int, int] | None) -> None:
        self.inner.meter_on(box)

    def interrupt(self) -> None:
        self.inner.interrupt()

    def close(self) -> None:
        self.inner.close()

    def _marked(self, frames: Iterable[DepthFrame]) -> Iterator[DepthFrame]:
        for frame in frames:
            self.dropped = self.inner.dropped
            yield replace(frame, rotation_deg=self._rotation_deg)
