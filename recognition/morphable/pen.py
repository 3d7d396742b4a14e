"""The frame of the pose- and expression-normalized (PEN) image, for both methods. It needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PenFrame:
    """An orthographic view of the face from the front, centred on the mean nose tip."""

    size: int = 128
    """Pixels a side."""
    width_mm: float = 180.0
    floor_mm: float = 110.0
    """Heights count from a plane this far behind the mean nose tip."""


PEN = PenFrame()
