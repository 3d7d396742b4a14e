"""The interface behind which cameras, recordings, images and scans all look alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from sensors.frame import DepthFrame


class DepthSource(ABC):
    """One sequence of frames. Iterate over it inside a `with` block."""

    name: str = ""
    live: bool = False
    """A live source runs at its own pace until it is closed."""
    frame_count: int | None = None

    @abstractmethod
    def __iter__(self) -> Iterator[DepthFrame]: ...

    def close(self) -> None:  # noqa: B027 - most file sources hold nothing open
        """Release the device or file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
