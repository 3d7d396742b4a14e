"""Face crops of a fixed size in millimetres, seen through a virtual camera that looks at the face."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recognition.deep.batch import Batch
from sensors.frame import DepthFrame, millimetres
from sensors.geometry.pose import line_of_sight


@dataclass(frozen=True)
class CropFrame:
    """NetN is trained on crops in this frame, so changing it takes new weights."""

    size: int = 128
    """Pixels a side."""
    width_mm: float = 256.0
    depth_mm: float = 160.0
    """Whatever is further than this behind the centre is background."""
    anchor_mm: tuple[float, float, float] = (0.0, 5.0, -45.0)
    """The point, in head axes, that crops look at. Unlike the nose tip, it lies over the head in profile."""
    anchor_depth_mm: float = 30.0
    """A crop's centre lies on the skin, about this far in front of the anchor."""
    max_blend_mm: float = 5.0
    """Interpolating across a larger step would invent surface between a face and what is behind it."""

    @property
    def pixel_mm(self) -> float:
        return self.width_mm / self.size


CROP = CropFrame()
_AXIS_MM = (np.arange(CROP.size, dtype=np.float32) - (CROP.size - 1) / 2) * CROP.pixel_mm
PIXEL_PLACES_MM = np.array(np.meshgrid(_AXIS_MM, _AXIS_MM))
"""(2, 128, 128): where each pixel's ray crosses the plane through the centre."""
_PIXELS = np.vstack([PIXEL_PLACES_MM.reshape(2, -1), np.ones(CROP.size**2, np.float32)])


@dataclass(frozen=True, eq=False)
class Crops(Batch):
    """Crop axes are the virtual camera's, with their origin at the centre of the crop."""

    relief_mm: np.ndarray
    """(B, 128, 128): z in crop axes; CROP.depth_mm for background and holes."""
    distance_mm: np.ndarray
    """(B,) from the camera to the centre."""
    to_camera: np.ndarray
    """(B, 3, 3): the rotation from crop axes to camera axes."""

    @property
    def centre_mm(self) -> np.ndarray:
        """(B, 3) in camera axes."""
        return self.to_camera[..., 2] * self.distance_mm[:, None]


def crop_faces(frame: DepthFrame, centres_mm: Sequence[np.ndarray]) -> Crops:
    """Resample a frame around points (3,) in camera axes."""
    distances_mm = np.array([np.linalg.norm(centre_mm) for centre_mm in centres_mm], np.float32)
    to_camera = np.array([line_of_sight(centre_mm) for centre_mm in centres_mm], np.float32)
    reliefs_mm = [_relief_mm(frame, *view) for view in zip(distances_mm, to_camera, strict=True)]
    return Crops(np.array(reliefs_mm), distances_mm, to_camera)


def _relief_mm(frame: DepthFrame, distance_mm: np.float32, to_camera: np.ndarray) -> np.ndarray:
    # Each coordinate stays a plane of its own in memory, which makes the projection several times faster.
    rays = (to_camera / np.array([distance_mm, distance_mm, 1], np.float32) @ _PIXELS).T
    columns, rows = np.array(frame.intrinsics.project(rays), np.float32).reshape(2, CROP.size, CROP.size)
    (left, right), (top, bottom) = (_span(axis) for axis in (columns, rows))
    if not (window := frame.depth[top:bottom, left:right]).size:
        return np.full(columns.shape, CROP.depth_mm, np.float32)
    z_mm, columns, rows = millimetres(window, frame.unit_mm), columns - left, rows - top
    smooth, nearest = (cv2.remap(z_mm, columns, rows, mode) for mode in (cv2.INTER_LINEAR, cv2.INTER_NEAREST))
    np.copyto(smooth, nearest, where=np.abs(smooth - nearest) >= CROP.max_blend_mm)
    relief_mm = smooth / rays[:, 2].reshape(smooth.shape) - distance_mm
    relief_mm[(nearest == 0) | (relief_mm > CROP.depth_mm)] = CROP.depth_mm
    return relief_mm


def _span(places_px: np.ndarray) -> tuple[int, int]:
    """The pixels along one axis that sampling at these places reads. A ray at right angles has NaN."""
    low, high = np.fmin.reduce(places_px, None), np.fmax.reduce(places_px, None)
    return int(max(low, 0)), int(max(min(high + 2, 2**15), 0))
