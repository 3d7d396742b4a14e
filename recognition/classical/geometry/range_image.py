"""A closed, smooth range image of a fixed size in millimetres around one place in a frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sensors.frame import DepthFrame
from sensors.geometry.pose import FACING_CAMERA, line_of_sight
from sensors.lens import Intrinsics

SIZE, PIXEL_MM = 97, 2.0
MIDDLE = SIZE // 2
# Surfaces further than this before or behind a nose tip are not part of its face.
NEARER_MM, FURTHER_MM = 90.0, 130.0
# More than any real sensor needs. It keeps a mistyped focal length from costing seconds.
_WIDEST_BLUR_PX = 8.0
_AXIS_MM = (np.arange(SIZE, dtype=np.float32) - MIDDLE) * PIXEL_MM
_PLANE_MM = np.stack(np.meshgrid(_AXIS_MM, -_AXIS_MM), axis=-1)

_OUTLIER_MM = 10.0
"""A pixel this far from the median of its neighbours is an outlier."""
_FILLING_MM = (2.5, 10.0)
"""Small holes are filled from their rims, and large ones, such as an open mouth, from further around."""


def despeckled_mm(frame: DepthFrame) -> np.ndarray:
    """The frame's z, with outliers and holes of a pixel or two replaced by their neighbours."""
    z_mm = frame.millimetres()
    median = cv2.medianBlur(z_mm, 3)
    np.copyto(z_mm, median, where=cv2.absdiff(z_mm, median) > _OUTLIER_MM)
    return z_mm


def blurred(image: np.ndarray, sigma_px: float) -> np.ndarray:
    side = 2 * math.ceil(2.5 * sigma_px) + 1
    return cv2.GaussianBlur(image, (side, side), sigma_px, borderType=cv2.BORDER_REPLICATE)


def filled(values: np.ndarray, known: np.ndarray, sigma_px: float, beyond: np.ndarray | float) -> np.ndarray:
    """The local mean of the known values, blending into `beyond` where none is near."""
    weights, epsilon = known.astype(np.float32), np.float32(1e-3)
    return (blurred(values * weights, sigma_px) + epsilon * beyond) / (blurred(weights, sigma_px) + epsilon)


@dataclass(frozen=True, eq=False)
class RangeImage:
    """Seen along the line of sight. View axes are x right, y up and z toward the camera, from the centre."""

    height_mm: np.ndarray
    """(SIZE, SIZE) float32: z in view axes, with the holes filled."""
    measured: np.ndarray
    """(SIZE, SIZE) bool"""
    centre_mm: np.ndarray
    """In camera axes."""
    to_camera: np.ndarray
    """(3, 3): the rotation from view axes to camera axes."""

    @classmethod
    def around(cls, z_mm: np.ndarray, intrinsics: Intrinsics, centre_mm: np.ndarray) -> "RangeImage":
        to_camera = line_of_sight(centre_mm) @ FACING_CAMERA
        rays = _PLANE_MM @ to_camera.T[:2].astype(np.float32) + centre_mm.astype(np.float32)
        # Rays that point behind the camera, as a very wide lens can give, fall outside the image instead.
        rays[..., 2] = rays[..., 2].clip(1)
        z, measured = _sampled(z_mm, *intrinsics.project(rays), float(centre_mm[2]), intrinsics.fx)
        height = np.float32(np.linalg.norm(centre_mm)) * (1 - z / rays[..., 2])
        closed: np.ndarray | float = -FURTHER_MM
        for sigma_mm in reversed(_FILLING_MM):
            closed = filled(height, measured, sigma_mm / PIXEL_MM, closed)
        return cls(np.where(measured, height, closed), measured, centre_mm, to_camera)

    @cached_property
    def distance_mm(self) -> float:
        return float(np.linalg.norm(self.centre_mm))

    def in_camera(self, rotation: np.ndarray, origin_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A pose in view axes as one in camera axes."""
        return self.to_camera @ rotation, self.to_camera @ origin_mm + self.centre_mm

    def smoothed_mm(self, sigma_mm: float) -> np.ndarray:
        return blurred(self.height_mm, sigma_mm / PIXEL_MM)

    def points_mm(self, height_mm: np.ndarray) -> np.ndarray:
        """(SIZE, SIZE, 3) in view axes, for the heights as they are or smoothed."""
        perspective = 1 - height_mm / self.distance_mm
        return cv2.merge([perspective * _AXIS_MM, perspective * -_AXIS_MM[:, None], height_mm])


def _sampled(
    z_mm: np.ndarray, columns: np.ndarray, rows: np.ndarray, centre_z_mm: float, focal_px: float
) -> tuple[np.ndarray, np.ndarray]:
    """Depth at these places, interpolated among pixels near the centre's depth, and where there were any."""
    (top, bottom), (left, right) = (
        np.clip((np.floor(along.min()), np.ceil(along.max()) + 1), (0, 1), (side - 1, side)).astype(int)
        for along, side in zip((rows, columns), z_mm.shape, strict=True)
    )
    window = z_mm[top:bottom, left:right] - np.float32(centre_z_mm)
    known = ((window > -min(NEARER_MM, centre_z_mm / 2)) & (window < FURTHER_MM)).astype(np.float32)
    layers = [window * known, known]
    # Where the sensor is finer than this image, all of its pixels should count.
    if (pixels_per_sample := PIXEL_MM * focal_px / centre_z_mm) > 1.5:
        layers = [blurred(layer, min(0.4 * pixels_per_sample, _WIDEST_BLUR_PX)) for layer in layers]
    places = (columns - left).astype(np.float32), (rows - top).astype(np.float32)
    total, weight = (cv2.remap(layer, *places, cv2.INTER_LINEAR) for layer in layers)
    return total / weight.clip(0.5) + np.float32(centre_z_mm), weight > 0.5
