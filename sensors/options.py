"""What the user can say about sources that do not describe themselves."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SourceOptions:
    """The first two apply to files that do not state them: depth images, scans and some ROS recordings."""

    intrinsics: str | float | Path | None = None
    """`FX`, `FX,FY,CX,CY` in pixels, or the path of an `intrinsic.json`."""
    depth_unit_mm: float | None = None
    """The length of one step of the stored values."""
    rotation_deg: int | None = None
    """The clockwise turn that stands any source's picture upright. None lets the faces tell."""
