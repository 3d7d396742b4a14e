"""The one value that every source yields."""

from dataclasses import dataclass, replace

import numpy as np

from sensors.lens import Intrinsics


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """An immutable depth image with all that is needed to measure in it."""

    depth: np.ndarray
    """(height, width) uint16: z in steps of `unit_mm`; 0 and 65535 mean no measurement."""
    intrinsics: Intrinsics
    unit_mm: float = 1.0
    timestamp_s: float = 0.0
    camera: str = ""
    """The camera's model, where known."""
    origin: str = ""
    """The file or device that it came from; in a folder, the image."""

    def __post_init__(self) -> None:
        size = (self.intrinsics.height, self.intrinsics.width)
        if self.depth.dtype != np.uint16 or self.depth.shape != size:
            raise ValueError(f"depth must be uint16 {size}, not {self.depth.dtype} {self.depth.shape}")
        view = np.ascontiguousarray(self.depth).view()
        view.flags.writeable = False
        object.__setattr__(self, "depth", view)

    def millimetres(self) -> np.ndarray:
        """A fresh (height, width) float32 image of z, with 0 for no measurement."""
        z_mm = np.multiply(self.depth, self.unit_mm, dtype=np.float32)
        z_mm[self.depth == np.iinfo(np.uint16).max] = 0
        return z_mm

    def cropped(self, left: int, top: int, width: int, height: int) -> "DepthFrame":
        """The raw pixels in a box, clipped to the image, with the intrinsics to match."""
        right, bottom = max(left + width, 0), max(top + height, 0)
        left, top = max(left, 0), max(top, 0)
        depth = self.depth[top:bottom, left:right].copy()
        lens = self.intrinsics.cropped(left, top, depth.shape[1], depth.shape[0])
        return replace(self, depth=depth, intrinsics=lens)
