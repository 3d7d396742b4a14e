"""The one value that every source yields."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import cv2
import numpy as np

from sensors.camera_limits import CameraLimits
from sensors.errors import FrameError
from sensors.lens import Intrinsics

MIN_UNIT_MM, MAX_UNIT_MM = 0.005, 50.0
"""With finer steps 16 bits do not reach a face, and with coarser ones a face is flat."""

ROTATIONS_DEG = (0, 90, 180, 270)
_TURNS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """An immutable depth image with all that is needed to measure in it. It keeps its own copy."""

    depth: np.ndarray
    """(height, width) uint16: z in steps of `unit_mm`; 0 and 65535 mean no measurement."""
    intrinsics: Intrinsics
    unit_mm: float = 1.0
    timestamp_s: float = 0.0
    camera: str = ""
    """The camera's model, where known."""
    origin: str = ""
    """The file or device that it came from; in a folder, the image."""
    limits: CameraLimits = CameraLimits()
    """If none are given, those that are usual for the `camera`."""
    rotation_deg: int | None = None
    """The clockwise turn that stands the image upright, one of ROTATIONS_DEG. None lets its faces tell."""

    def __post_init__(self) -> None:
        depth, intrinsics = self.depth, self.intrinsics
        if not isinstance(depth, np.ndarray) or (depth.dtype.kind, depth.itemsize) != ("u", 2):
            raise FrameError(
                f"depth must be a uint16 array, not {getattr(depth, 'dtype', type(depth).__name__)}; "
                "round it to whole steps of unit_mm, with 0 for no measurement"
            )
        if not isinstance(intrinsics, Intrinsics):
            raise FrameError(f"intrinsics must be an Intrinsics, not {type(intrinsics).__name__}")
        if depth.shape != (size := (intrinsics.height, intrinsics.width)):
            raise FrameError(f"depth has the shape {depth.shape}, but its intrinsics describe {size}")
        if not (isinstance(self.unit_mm, Real) and MIN_UNIT_MM <= self.unit_mm <= MAX_UNIT_MM):
            raise FrameError(
                f"unit_mm is the millimetres in one step, from {MIN_UNIT_MM:g} to {MAX_UNIT_MM:g}, not "
                f"{self.unit_mm!r}; multiply a scale in metres, such as RealSense's 0.001, by 1000"
            )
        if not (isinstance(self.timestamp_s, Real) and math.isfinite(self.timestamp_s)):
            raise FrameError(f"timestamp_s must be a finite number of seconds, not {self.timestamp_s!r}")
        if self.rotation_deg is not None:
            if self.rotation_deg not in ROTATIONS_DEG:
                raise FrameError(f"rotation_deg must be None, 0, 90, 180 or 270, not {self.rotation_deg!r}")
            object.__setattr__(self, "rotation_deg", int(self.rotation_deg))
        object.__setattr__(self, "depth", _immutable(depth))
        if self.limits == CameraLimits():
            object.__setattr__(self, "limits", CameraLimits.nominal(str(self.camera), intrinsics.fx))

    @property
    def is_simulated(self) -> bool:
        return self.camera.startswith("Simulated ")

    def millimetres(self) -> np.ndarray:
        """A fresh (height, width) float32 image of z, with 0 for no measurement."""
        return millimetres(self.depth, self.unit_mm)

    def turned(self, degrees: int) -> "DepthFrame":
        """Clockwise by a multiple of 90 degrees, as if the camera had been mounted otherwise."""
        if not degrees % 360:
            return self
        # OpenCV is six times as fast as numpy, but has no empty images.
        quarters, intrinsics = degrees // 90 % 4, self.intrinsics.turned(degrees)
        depth = (
            cv2.rotate(self.depth, _TURNS[quarters]) if self.depth.size else np.rot90(self.depth, quarters)
        )
        left_deg = None if self.rotation_deg is None else (self.rotation_deg - degrees) % 360
        return replace(self, depth=depth, intrinsics=intrinsics, rotation_deg=left_deg)

    def cropped(self, left: int, top: int, width: int, height: int) -> "DepthFrame":
        """The raw pixels in a box, clipped to the image, with the intrinsics to match."""
        right, bottom = max(left + width, 0), max(top + height, 0)
        left, top = max(left, 0), max(top, 0)
        depth = self.depth[top:bottom, left:right]
        intrinsics = self.intrinsics.cropped(left, top, depth.shape[1], depth.shape[0])
        return replace(self, depth=depth, intrinsics=intrinsics)


def millimetres(depth: np.ndarray, unit_mm: float) -> np.ndarray:
    """As `DepthFrame.millimetres`, for any of a frame's pixels."""
    z_mm = depth.astype(np.float32)
    z_mm *= np.float32(unit_mm)
    z_mm[depth == 0xFFFF] = 0
    return z_mm


def _immutable(depth: np.ndarray) -> np.ndarray:
    """The pixels in a `bytes` object, which nobody can change.

    Those that fill one already, as another frame's do and a live camera's, are not copied again.
    """
    owner: Any = depth.base if isinstance(depth.base, np.ndarray) else depth
    # An unpickled array is writeable although it lies in `bytes`.
    frozen = isinstance(owner.base, bytes) and not owner.flags.writeable
    if frozen and depth.flags.c_contiguous and depth.dtype.isnative and depth.nbytes == len(owner.base):
        return depth.view()
    return np.frombuffer(depth.astype(np.uint16, copy=False).tobytes(), np.uint16).reshape(depth.shape)
